// All of Ingot's core API.
#pragma once

#include "ingot/array.hpp"
#include "ingot/copies.hpp"
#include "ingot/creation.hpp"
#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/errors.hpp"
#include "ingot/evaluation.hpp"
#include "ingot/host_loops.hpp"
#include "ingot/indexing.hpp"
#include "ingot/io.hpp"
#include "ingot/process.hpp"
#include "ingot/reductions.hpp"
#include "ingot/scans.hpp"
#include "ingot/shape.hpp"
#include "ingot/views.hpp"
