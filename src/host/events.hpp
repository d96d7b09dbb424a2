// The events of copies between the host and a device.
#pragma once

#include "graph/taint.hpp"
#include "ingot/streams.hpp"

namespace ingot::host {

/// An event on this thread's stream that throws the data error of `taint`, and no other.
Event record_copy(Device device, graph::TaintRef taint);

}  // namespace ingot::host
