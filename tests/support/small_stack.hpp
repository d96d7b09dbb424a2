// Running checks where any traversal that recursed would overflow the stack.
#pragma once

#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>

namespace ingot::test {

inline void on_a_small_stack(std::function<void()> action) {
  const auto run = [](void* argument) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(argument))());
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &action), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace ingot::test
