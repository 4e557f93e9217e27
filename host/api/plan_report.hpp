#pragma once

#include <string>
#include <vector>

#include "host/plan/prediction.hpp"

namespace pqrsa::api {

/// All that a plan reports.
struct PlanFigures {
  keys::Shape shape;
  bool is_audit = false;  ///< The shape's primes then stand for the moduli.
  plan::Site site;
  plan::Figures figures = {};
  plan::Rates rates = {};
  std::vector<plan::Prediction> predictions = {};
};

std::string as_text(const PlanFigures& report);
std::string as_json(const PlanFigures& report);

}  // namespace pqrsa::api
