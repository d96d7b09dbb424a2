// One .npy file for all ranks, each of which reads or writes only the bytes of its own block.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "dist/shards.hpp"
#include "eval/host_wait.hpp"
#include "io/chunks.hpp"
#include "io/npy.hpp"
#include "io/user_files.hpp"
#include "runtime/os/files.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

/// Bytes of a file that come in runs of one length, evenly spaced.
struct FileRuns {
  int64_t first = 0;
  int64_t length = INT64_MAX;
  int64_t spacing = 0;
};

/// Where this rank's block is, among row-major elements that start at `start`.
FileRuns runs_of_block(int64_t start, const Shape& shape, Dtype dtype, const dist::Split& split) {
  const dist::Range block = split.block();
  const int64_t extent = split.partition.extent();
  if (block.size() == extent) return {start};
  int64_t row_bytes = itemsize(dtype);
  for (int axis = split.axis + 1; axis < rank(shape); ++axis) row_bytes *= shape[axis];
  return {start + block.start * row_bytes, block.size() * row_bytes, extent * row_bytes};
}

/// Reads or writes some runs of a file from first to last, with no buffer that could overshoot.
/// It throws std::system_error.
class RunCursor {
 public:
  RunCursor(const fs::path& path, int mode, FileRuns runs = {})
      : file_(runtime::open_file(path, mode)), runs_(runs) {
    if (!file_) files::throw_errno();
  }

  int64_t bytes_moved() const { return moved_; }

  files::Source source() {
    return [this](char* buffer, int64_t size) { return move(pread, buffer, size); };
  }
  void write(std::string_view bytes) { move(pwrite, bytes.data(), std::ssize(bytes)); }

  /// Other machines see the bytes only after this, and a full disk may not show before.
  void flush() const {
    if (runtime::retry_interrupted([&] { return fdatasync(file_.descriptor()); }) != 0) {
      files::throw_errno();
    }
  }

 private:
  /// It stops short only at the end of the file.
  int64_t move(const auto& call, auto* buffer, int64_t size) {
    int64_t done = 0;
    while (done < size) {
      const int64_t in_run = moved_ % runs_.length;
      const int64_t count = runtime::retry_interrupted([&] {
        return call(file_.descriptor(), buffer + done, std::min(size - done, runs_.length - in_run),
                    runs_.first + moved_ / runs_.length * runs_.spacing + in_run);
      });
      if (count == 0) break;
      if (count < 0) files::throw_errno();
      done += count;
      moved_ += count;
    }
    return done;
  }

  runtime::File file_;
  FileRuns runs_;
  int64_t moved_ = 0;
};

/// Runs `step` on every rank. If it fails on any, all throw.
void file_step(std::string_view context, const std::function<void()>& step) {
  dist::job().ranks().together([&] { files::reporting_system_errors(context, step); });
}

[[noreturn]] void refuse_irregular(std::string_view context) {
  fail<IoError>("{}: the ranks can share only a regular file", context);
}

Shape reversed(const Shape& shape) {
  Shape result;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) result.push_back(shape[axis]);
  return result;
}

}  // namespace

ShardedArray dist::load(const fs::path& path, int axis) {
  const std::string context = files::context_of("dist::load", path);
  struct {
    files::npy::Header header;
    int64_t start = 0;
  } file;
  file_step(context, [&] {
    if (rank() != 0) return;
    if (fs::exists(path) && !fs::is_regular_file(path)) refuse_irregular(context);
    RunCursor cursor(path, O_RDONLY);
    file.header = files::npy::read_header(cursor.source(),
                                          static_cast<int64_t>(fs::file_size(path)), context);
    file.start = cursor.bytes_moved();
  });
  job().ranks().broadcast(file);

  const Shape shape = file.header.shape;
  const Split split = even_split("dist::load", shape, axis);
  const FileRuns runs = file.header.fortran_order
                            ? runs_of_block(file.start, reversed(shape), file.header.dtype,
                                            {rank(shape) - 1 - split.axis, split.partition})
                            : runs_of_block(file.start, shape, file.header.dtype, split);
  file.header.shape = split.block_shape(shape);
  Array block;
  file_step(context, [&] {
    const DeviceScope scope(device());
    block = files::npy::read_body(RunCursor(path, O_RDONLY, runs).source(), file.header, context);
  });
  return make_sharded(block, shape, split);
}

void save(const fs::path& path, const ShardedArray& a) {
  const bool is_root = dist::rank() == 0;
  const dist::Shards& shards = dist::shards_of(a);
  const std::string context = files::context_of("save", path);
  // No rank passes this until all are done with the old file.
  file_step(context, [&] {
    if (!files::is_replaceable(path)) refuse_irregular(context);
  });
  if (!shards.split) {
    return file_step(context, [&] {
      if (is_root) save(path, shards.local);
    });
  }
  files::npy::check_writable(shards.local, context);
  const evaluation::HostCall call("save");
  const std::string header = files::npy::bytes_before_elements(a.dtype(), a.shape());

  std::optional<files::Replacement> draft;
  std::string draft_path;
  file_step(context, [&] {
    if (!is_root) return;
    draft_path = fs::absolute(draft.emplace(path).draft_path());
    RunCursor(draft_path, O_WRONLY).write(header);
  });
  dist::job().ranks().broadcast(draft_path);
  file_step(context, [&] {
    RunCursor cursor(draft_path, O_WRONLY,
                     runs_of_block(std::ssize(header), a.shape(), a.dtype(), *shards.split));
    files::for_each_chunk(shards.local, a.dtype(),
                          [&](std::string_view bytes) { cursor.write(bytes); });
    cursor.flush();
  });
  file_step(context, [&] {
    if (is_root) draft->commit();
  });
}

}  // namespace ingot
