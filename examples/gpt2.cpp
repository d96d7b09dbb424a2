// Generates text with GPT-2, taking and printing token ids. Each new token is the likeliest one. It
// then checks the logits that it got with a key cache against one pass over the whole sequence.
//
//   hf download distilbert/distilgpt2 model.safetensors config.json --local-dir distilgpt2
//   ingot-gpt2 distilgpt2 --new 8 464 3139 286 4881 318      # "The capital of France is"
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <ingot/attention.hpp>
#include <ingot/ingot.hpp>
#include <ingot/nn.hpp>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using namespace ingot;
using std::int64_t;

namespace {

constexpr const char* usage = R"(Usage: ingot-gpt2 FOLDER [--new COUNT] [--logits FILE] ID...
  FOLDER    has model.safetensors and config.json, as Hugging Face publishes them
  --new     how many tokens to add, by default 20
  --logits  a .npy file to write, with a row for each new token
)";

[[noreturn]] void refuse(const auto&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::runtime_error(message.str());
}

int64_t integer(const std::string& text) {
  int64_t value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last) refuse("'", text, "' is not an integer");
  return value;
}

struct Request {
  std::filesystem::path folder, logits_file;
  int64_t new_tokens = 20;
  std::vector<int64_t> ids;

  explicit Request(const std::vector<std::string>& words) : folder(words[0]) {
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
      if (!word->starts_with("--")) {
        ids.push_back(integer(*word));
      } else if (*word != "--new" && *word != "--logits") {
        refuse("there is no option ", *word);
      } else if (word + 1 == words.end()) {
        refuse(*word, " needs a value");
      } else if (*word == "--new") {
        new_tokens = integer(*++word);
      } else {
        logits_file = *++word;
      }
    }
    if (ids.empty()) refuse("give at least one token id");
    if (new_tokens < 1) refuse("--new must be at least 1");
  }
};

/// The files of a model.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& folder) {
    if (!std::filesystem::is_directory(folder)) refuse("there is no folder ", folder);
    std::ifstream config(folder / "config.json");
    if (!std::getline(config, config_, '\0')) refuse("cannot read ", folder / "config.json");
    tensors_ = load_safetensors(folder / "model.safetensors").arrays;
  }

  /// A positive number from config.json.
  template <class Number = int64_t>
  Number setting(const std::string& name) const {
    const std::size_t start = config_.find('"' + name + '"');
    std::istringstream text(start == std::string::npos ? "" : config_.substr(start));
    Number value = 0;
    text.ignore(std::ssize(config_), ':') >> value;
    if (value <= 0) refuse("config.json gives no positive ", name);
    return value;
  }

  Array tensor(const std::string& name, const Shape& shape) const {
    // Some models were saved with their head, which puts the rest under a prefix.
    auto found = tensors_.find(name);
    if (found == tensors_.end()) found = tensors_.find("transformer." + name);
    if (found == tensors_.end()) refuse("model.safetensors has no tensor ", name);
    if (found->second.shape() != shape) {
      refuse(name, " has shape ", found->second.shape(), ", but config.json asks for ", shape);
    }
    return found->second.astype(float32).eval();
  }

 private:
  std::string config_;
  std::map<std::string, Array> tensors_;
};

struct Linear {
  Array weight, bias;
  /// GPT-2 stores each matrix as (in, out).
  Linear(const Checkpoint& files, const std::string& name, int64_t in, int64_t out)
      : weight(files.tensor(name + ".weight", {in, out}).T()),
        bias(files.tensor(name + ".bias", {out})) {}
  Array operator()(const Array& x) const { return nn::linear(x, weight, bias); }
};

struct LayerNorm {
  Array weight, bias;
  double eps;
  LayerNorm(const Checkpoint& files, const std::string& name, int64_t width)
      : weight(files.tensor(name + ".weight", {width})),
        bias(files.tensor(name + ".bias", {width})),
        eps(files.setting<double>("layer_norm_epsilon")) {}
  Array operator()(const Array& x) const { return nn::layer_norm(x, weight, bias, {.eps = eps}); }
};

/// What one layer remembers of the tokens so far. Each has shape (heads, tokens, width of a head).
struct Cache {
  Array keys, values;
};

struct Block {
  LayerNorm norm1, norm2;
  Linear qkv, out, up, down;

  Block(const Checkpoint& files, const std::string& name, int64_t width)
      : norm1(files, name + ".ln_1", width),
        norm2(files, name + ".ln_2", width),
        qkv(files, name + ".attn.c_attn", width, 3 * width),
        out(files, name + ".attn.c_proj", width, width),
        up(files, name + ".mlp.c_fc", width, 4 * width),
        down(files, name + ".mlp.c_proj", 4 * width, width) {}

  /// `x` has a row for each token from `position` on.
  Array operator()(Array x, const Cache& cache, int64_t position) const {
    const int64_t tokens = x.shape(0), heads = cache.keys.shape(0), end = position + tokens;
    const Array parts = transpose(qkv(norm1(x)).reshape({tokens, 3, heads, -1}), {1, 2, 0, 3});
    cache.keys(_, slice(position, end)) = parts(1);
    cache.values(_, slice(position, end)) = parts(2);
    const Array mixed = nn::attention(parts(0), cache.keys(_, slice(0, end)),
                                      cache.values(_, slice(0, end)), {.causal = true});
    x = x + out(swapaxes(mixed, 0, 1).reshape(x.shape()));
    return x + down(nn::gelu(up(norm2(x)), {.approximate = true}));
  }
};

struct Gpt2 {
  int64_t width, heads;
  Array tokens, positions;
  LayerNorm norm;
  std::vector<Block> blocks;

  explicit Gpt2(const Checkpoint& files)
      : width(files.setting("n_embd")),
        heads(files.setting("n_head")),
        tokens(files.tensor("wte.weight", {files.setting("vocab_size"), width})),
        positions(files.tensor("wpe.weight", {files.setting("n_positions"), width})),
        norm(files, "ln_f", width) {
    if (width % heads != 0) refuse("config.json's n_head does not divide its n_embd");
    for (int64_t layer = 0; layer < files.setting("n_layer"); ++layer)
      blocks.emplace_back(files, "h." + std::to_string(layer), width);
  }

  std::vector<Cache> empty_caches(int64_t length) const {
    const Shape shape{heads, length, width / heads};
    std::vector<Cache> caches(blocks.size());
    for (Cache& cache : caches) cache = {zeros(shape, float32), zeros(shape, float32)};
    return caches;
  }

  /// Takes the tokens from `position` on, and gives the logits after the last `count` of them.
  Array logits(const std::vector<int64_t>& ids, const std::vector<Cache>& caches, int64_t position,
               int64_t count) const {
    Array x = nn::embedding(array(ids), tokens);
    x = x + positions(slice(position, position + x.shape(0)));
    for (std::size_t i = 0; i < blocks.size(); ++i) x = blocks[i](x, caches[i], position);
    return nn::linear(norm(x(slice(-count, _))), tokens);
  }
};

void check_fit(const Request& request, const Gpt2& model) {
  const int64_t vocabulary = model.tokens.shape(0), most = model.positions.shape(0);
  for (const int64_t id : request.ids) {
    if (id < 0 || id >= vocabulary) refuse("the id ", id, " is not from 0 to ", vocabulary - 1);
  }
  if (request.new_tokens > most - std::ssize(request.ids)) {
    refuse(request.ids.size(), " given and ", request.new_tokens,
           " new tokens are too many: the model takes ", most, " in all");
  }
}

bool generate(const Request& request) {
  const Gpt2 model{Checkpoint(request.folder)};
  check_fit(request, model);

  std::vector<int64_t> text = request.ids, unseen = request.ids;
  const int64_t length = std::ssize(text) + request.new_tokens;
  const std::vector<Cache> caches = model.empty_caches(length);
  const Array logits = empty({request.new_tokens, model.tokens.shape(0)}, float32);
  for (int64_t step = 0; step < request.new_tokens; ++step) {
    logits(step) = model.logits(unseen, caches, std::ssize(text) - std::ssize(unseen), 1)(0);
    unseen = {argmax(logits(step)).item<int64_t>()};
    text.push_back(unseen[0]);
    std::cout << unseen[0] << (step + 1 < request.new_tokens ? ' ' : '\n') << std::flush;
  }
  if (!request.logits_file.empty()) save(request.logits_file, logits);

  text.pop_back();
  const Array at_once = model.logits(text, model.empty_caches(length), 0, request.new_tokens);
  const double error = (max(abs(logits - at_once)) / max(abs(at_once))).item<double>();
  const bool is_right = error < 1e-4;
  std::cerr << (is_right ? "" : "WRONG: ") << "The logits differ from those of one pass by "
            << error << " of the largest.\n";
  return is_right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argv[1][0] == '-') {
    std::cerr << usage;
    return 2;
  }
  return generate(Request({argv + 1, argv + argc})) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "ingot-gpt2: " << error.what() << '\n';
  return 1;
}
