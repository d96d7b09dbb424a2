// Threads for work that needs a full-sized stack and may load libraries, as compilers do.
#pragma once

#include <functional>

namespace ingot::runtime {

/// Runs `work`, which must not throw, on up to `count` new threads at once, and waits for it, as
/// does a fork. If none can start, or use the dynamic loader, it runs on the caller's thread. The
/// loader is closed to them while the caller constructs the globals of a library being opened.
void run_on_fresh_threads(int count, const std::function<void()>& work);

/// Returns once no other thread holds the dynamic loader's lock.
void pass_through_loader();

}  // namespace ingot::runtime
