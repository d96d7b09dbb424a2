#include "random_programs/eager/tensor.hpp"

#include <algorithm>
#include <numeric>

namespace eager {
namespace {

void admit(Memory& memory, const Numbers& numbers) {
  const bool has_nan = std::any_of(numbers.begin(), numbers.end(), std::mem_fn(&Number::is_nan));
  require(!has_nan || !memory.is_bitcast, "the bits of a NaN would show");
  memory.has_held_nan |= has_nan;
  ++memory.writes;
}

void write_element(const Tensor& target, int64_t index, Number number) {
  const int64_t address = target.elements[index].address;
  if (address < target.memory->own_bytes)
    store(&target.memory->bytes[address], target.type, number);
}

void write(const Tensor& target, const Numbers& numbers) {
  admit(*target.memory, numbers);
  for (int64_t index = 0; index < target.size(); ++index) {
    write_element(target, index, numbers[index]);
  }
}

}  // namespace

Number Tensor::at(int64_t index) const {
  return load(&memory->bytes[elements[index].address], type);
}

Numbers Tensor::numbers() const {
  Numbers result(elements.size());
  for (int64_t index = 0; index < size(); ++index) result[index] = at(index);
  return result;
}

Tensor Tensor::copy() const { return make_tensor(shape, type, numbers()); }

void Tensor::assign(const Tensor& value) const {
  require(!is_read_only, "read-only");
  write(*this, broadcast_to(astype(value, type), shape).numbers());
}

int64_t product(const Integers& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

bool broadcasts_to(const Integers& shape, const Integers& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](int64_t from, int64_t to) { return from == to || from == 1; });
}

Integers broadcast_shapes(Integers first, Integers second) {
  if (first.size() < second.size()) std::swap(first, second);
  std::transform(second.rbegin(), second.rend(), first.rbegin(), first.rbegin(),
                 [](int64_t one, int64_t other) { return one == 1 ? other : one; });
  return first;
}

Tensor make_tensor(const Integers& shape, Type type, const Numbers& numbers) {
  require(product(shape) <= most_elements, "too large");
  Tensor result{std::make_shared<Memory>(), type, shape, std::vector<Element>(numbers.size())};
  result.memory->own_bytes = result.size() * type.bytes;
  result.memory->bytes.resize(result.memory->own_bytes);
  for (int64_t index = 0; index < result.size(); ++index) {
    result.elements[index] = {index * type.bytes, index * type.bytes};
  }
  write(result, numbers);
  return result;
}

Tensor weak_number(double number, Type type) {
  const Number converted = convert({number}, f64, type);
  require(type.is_inexact() || converted.real == number, "the type cannot hold the number");
  return make_tensor({}, type, {converted});
}

void visit(const Tensor& a, const std::function<void(double)>& function) {
  for (int64_t index = 0; index < a.size(); ++index) {
    function(static_cast<double>(convert(a.at(index), a.type, f64).real));
  }
}

void replace(const Tensor& a, const std::function<double(double)>& function) {
  require(!a.is_read_only, "read-only");
  int64_t index = 0;
  visit(a, [&](double value) {
    const Number result = convert({function(value)}, f64, a.type);
    admit(*a.memory, {result});
    write_element(a, index++, result);
  });
}

}  // namespace eager
