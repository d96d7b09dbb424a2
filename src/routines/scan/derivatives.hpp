// The gradient of a scan is a scan from the other end.
#pragma once

#include "routines/routine.hpp"

namespace ingot::routines {

void pull_back_cumsum(Backward& pass, graph::Words parameters);
void pull_back_cumprod(Backward& pass, graph::Words parameters);

}  // namespace ingot::routines
