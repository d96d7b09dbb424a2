#include "routines/cudnn/descriptor.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace ingot::routines {

bool is_lack_of_memory(Cudnn::Status status) {
  return status == Cudnn::Status::host_allocation_failed ||
         status == Cudnn::Status::device_allocation_failed;
}

void check(const Cudnn& cudnn, Cudnn::Status status, std::string_view call) {
  if (status == Cudnn::Status::success) return;
  const char* reason = cudnn.get_error_string(status);
  if (is_lack_of_memory(status)) fail<OutOfMemory>("{}: cuDNN has no room: {}", call, reason);
  fail<DeviceError>("{}: cuDNN failed: {}", call, reason);
}

Cudnn::DataType cudnn_type(Dtype dtype) {
  switch (dtype) {
    case bool_: return Cudnn::DataType::boolean;
    case int32: return Cudnn::DataType::i32;
    case int64: return Cudnn::DataType::i64;
    case float16: return Cudnn::DataType::f16;
    case bfloat16: return Cudnn::DataType::bf16;
    case float32: return Cudnn::DataType::f32;
    default: return Cudnn::DataType::f64;
  }
}

Descriptor::Descriptor(const Cudnn& cudnn, Cudnn::Kind kind)
    : cudnn_(&cudnn), owned_(nullptr, cudnn.backend_destroy_descriptor) {
  Cudnn::Descriptor made = nullptr;
  check(cudnn, cudnn.backend_create_descriptor(kind, &made), "cudnnBackendCreateDescriptor");
  owned_.reset(made);
}

Descriptor& Descriptor::set_parts(Attribute attribute, std::span<const Descriptor> values) {
  std::vector<Cudnn::Descriptor> elements;
  for (const Descriptor& value : values) elements.push_back(value.get());
  return set_elements(attribute, Cudnn::Type::descriptor, std::ssize(elements), elements.data());
}

const Descriptor& Descriptor::finalize() const {
  check(*cudnn_, cudnn_->backend_finalize(get()), "cudnnBackendFinalize");
  return *this;
}

bool Descriptor::try_to_finalize() const {
  const Cudnn::Status status = cudnn_->backend_finalize(get());
  // So that the choice of an engine never depends on the memory that was free.
  if (is_lack_of_memory(status)) check(*cudnn_, status, "cudnnBackendFinalize");
  return status == Cudnn::Status::success;
}

int64_t Descriptor::integer(Attribute attribute) const {
  int64_t value = 0;
  get_elements(attribute, Cudnn::Type::integer, 1, &value);
  return value;
}

std::vector<Cudnn::Note> Descriptor::notes(Attribute attribute) const {
  constexpr int64_t most_notes = 64;
  std::vector<Cudnn::Note> found(most_notes);
  found.resize(get_elements(attribute, Cudnn::Type::note, most_notes, found.data()));
  return found;
}

std::vector<Descriptor> Descriptor::parts(Attribute attribute, Cudnn::Kind kind) const {
  // cuDNN fills in descriptors that its caller has made.
  std::vector<Cudnn::Descriptor> blanks(
      get_elements(attribute, Cudnn::Type::descriptor, 0, nullptr));
  std::vector<Descriptor> found;
  if (blanks.empty()) return found;
  for (Cudnn::Descriptor& blank : blanks) blank = found.emplace_back(*cudnn_, kind).get();
  const int64_t wanted = std::ssize(blanks);
  const int64_t filled = get_elements(attribute, Cudnn::Type::descriptor, wanted, blanks.data());
  found.erase(found.begin() + std::min(filled, wanted), found.end());
  return found;
}

Descriptor Descriptor::part(Attribute attribute, Cudnn::Kind kind) const {
  Descriptor found(*cudnn_, kind);
  Cudnn::Descriptor blank = found.get();
  get_elements(attribute, Cudnn::Type::descriptor, 1, &blank);
  return found;
}

Descriptor& Descriptor::set_elements(Attribute attribute, Cudnn::Type type, int64_t count,
                                     const void* elements) {
  check(*cudnn_, cudnn_->backend_set_attribute(get(), attribute, type, count, elements),
        "cudnnBackendSetAttribute");
  return *this;
}

int64_t Descriptor::get_elements(Attribute attribute, Cudnn::Type type, int64_t wanted,
                                 void* elements) const {
  int64_t count = 0;
  check(*cudnn_, cudnn_->backend_get_attribute(get(), attribute, type, wanted, &count, elements),
        "cudnnBackendGetAttribute");
  return count;
}

}  // namespace ingot::routines
