// What each pass gives, as text for people.
#pragma once

#include <string>

#include "schedule/schedule.hpp"

namespace ingot::schedule {

std::string dump(const graph::Program& program);
std::string dump(const Staging& staging);
std::string dump(const std::vector<Group>& groups);
std::string dump(const std::vector<Step>& steps);

}  // namespace ingot::schedule
