#include "io/safetensors_header.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "io/access.hpp"

namespace ingot::files::safetensors {
namespace {

using Json = nlohmann::json;

/// Takes the JSON parser's events. With no tree to build, it stops at the first value that is out
/// of place, and keeps nothing of the fields that it does not know.
class HeaderReader final : private Json::json_sax_t {
 public:
  HeaderReader(std::string_view text, std::string_view context) : text_(text), context_(context) {}

  Header read() && {
    // The parser would take a null character for the end.
    if (const size_t zero = text_.find('\0'); zero != std::string_view::npos) refuse_syntax(zero);
    Json::sax_parse(text_.begin(), text_.end(), static_cast<Json::json_sax_t*>(this));
    return std::move(header_);
  }

 private:
  /// What a JSON value stands for.
  enum class Role : uint8_t {
    header,
    metadata,
    annotation,
    tensor,
    dtype,
    shape,
    extent,
    offsets,
    offset,
    unknown
  };

  /// An object or a list that has yet to end.
  struct Container {
    Role role;
    std::set<std::string> keys;
  };

  /// Where the format's own parser stops.
  static constexpr size_t deepest = 128;

  bool start_object(size_t /*size*/) override {
    expect({Role::header, Role::metadata, Role::tensor});
    open();
    return true;
  }

  bool key(std::string& name) override {
    if (!open_.back().keys.insert(name).second) {
      fail<IoError>("{}: its header repeats the key '{}'", context_, printable(name));
    }
    next_ = role_of_key(name);
    if (next_ == Role::tensor) header_.tensors.push_back({name});
    if (next_ == Role::annotation) annotation_ = &header_.metadata[name];
    return true;
  }

  bool end_object() override {
    if (open_.back().role == Role::tensor) {
      for (const char* field : {"dtype", "shape", "data_offsets"}) {
        if (!open_.back().keys.contains(field)) refuse_tensor(fmt::format("it lacks '{}'", field));
      }
    }
    open_.pop_back();
    return true;
  }

  bool start_array(size_t /*size*/) override {
    expect({Role::shape, Role::offsets});
    open();
    if (next_ == Role::shape) next_ = Role::extent;
    if (next_ == Role::offsets) next_ = Role::offset;
    return true;
  }

  bool end_array() override {
    if (next_ == Role::offset && std::exchange(offsets_taken_, 0) != 2) refuse_value();
    open_.pop_back();
    return true;
  }

  bool string(std::string& text) override {
    expect({Role::annotation, Role::dtype});
    if (next_ == Role::annotation) *annotation_ = text;
    if (next_ == Role::dtype) tensor().dtype = text;
    return true;
  }

  bool number_unsigned(Json::number_unsigned_t number) override {
    if (!std::in_range<int64_t>(number)) return expect({});
    expect({Role::extent, Role::offset});
    const auto value = static_cast<int64_t>(number);
    if (next_ == Role::extent) {
      if (rank(tensor().shape) == Shape::max_dimensions) {
        refuse_tensor(fmt::format("it has more than {} dimensions", Shape::max_dimensions));
      }
      tensor().shape.push_back(value);
    } else if (next_ == Role::offset) {
      if (offsets_taken_ == 2) refuse_value();
      (offsets_taken_++ == 0 ? tensor().begin : tensor().end) = value;
    }
    return true;
  }

  bool null() override { return expect({Role::metadata}); }
  bool boolean(bool /*value*/) override { return expect({}); }
  bool number_integer(Json::number_integer_t /*negative*/) override { return expect({}); }
  bool number_float(double /*number*/, const std::string& /*text*/) override { return expect({}); }
  bool binary(Json::binary_t& /*bytes*/) override { return expect({}); }

  bool parse_error(size_t bytes_read, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    refuse_syntax(std::min(bytes_read - 1, text_.size()));
  }

  Tensor& tensor() { return header_.tensors.back(); }

  Role role_of_key(std::string_view name) const {
    switch (open_.back().role) {
      case Role::header: return name == metadata_key ? Role::metadata : Role::tensor;
      case Role::metadata: return Role::annotation;
      case Role::tensor:
        if (name == "dtype") return Role::dtype;
        if (name == "shape") return Role::shape;
        return name == "data_offsets" ? Role::offsets : Role::unknown;
      default: return Role::unknown;
    }
  }

  void open() {
    if (open_.size() == deepest) {
      fail<IoError>("{}: its header is nested more than {} deep", context_, deepest);
    }
    open_.push_back({next_});
  }

  /// Throws unless the value at hand has one of `roles`, or is in an unknown field.
  bool expect(std::initializer_list<Role> roles) const {
    if (next_ != Role::unknown && std::ranges::count(roles, next_) == 0) refuse_value();
    return true;
  }

  [[noreturn]] void refuse_value() const {
    switch (next_) {
      case Role::header: fail<IoError>("{}: its header is not a JSON object", context_);
      case Role::metadata:
      case Role::annotation:
        fail<IoError>("{}: its metadata is not an object of strings", context_);
      case Role::tensor: refuse_tensor("it is not a JSON object");
      case Role::dtype: refuse_tensor("its dtype is not a string");
      case Role::shape:
      case Role::extent: refuse_tensor("its shape is not a list of extents");
      default: refuse_tensor("its data_offsets are not a pair of offsets");
    }
  }

  [[noreturn]] void refuse_tensor(std::string_view cause) const {
    fail<IoError>("{}: {}", tensor_context(context_, header_.tensors.back().name), cause);
  }

  [[noreturn]] void refuse_syntax(size_t position) const {
    fail<IoError>("{}: its header is not valid JSON at byte {}: \"{}\"", context_, position,
                  printable(text_.substr(position)));
  }

  std::string_view text_;
  std::string_view context_;
  Header header_;
  std::vector<Container> open_;
  Role next_ = Role::header;
  std::string* annotation_ = nullptr;
  int offsets_taken_ = 0;
};

}  // namespace

std::string tensor_context(std::string_view context, std::string_view name) {
  return fmt::format("{}: tensor '{}'", context, printable(name));
}

Header parse_header(std::string_view text, std::string_view context) {
  // For a syntax error, the parser spells out each tab and line break since the last token, in
  // several copies of 8 bytes. So such errors are first looked for with spaces in their place.
  constexpr std::string_view breaks = "\t\n\r";
  if (text.find_first_of(breaks) != std::string_view::npos) {
    std::string spaced(text);
    for (const char character : breaks) std::ranges::replace(spaced, character, ' ');
    HeaderReader(spaced, context).read();
  }
  return HeaderReader(text, context).read();
}

std::string format_header(const Header& header) {
  Json fields = Json::object();
  if (!header.metadata.empty()) fields[std::string(metadata_key)] = header.metadata;
  for (const Tensor& tensor : header.tensors) {
    fields[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                           {"data_offsets", {tensor.begin, tensor.end}}};
  }
  return fields.dump();
}

}  // namespace ingot::files::safetensors
