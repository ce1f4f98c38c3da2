#include "cc/core/layout.h"

namespace tf_roi {

std::vector<Operand> RegionOperands(Pass pass, RegionProblem* problem, std::vector<Level>* levels) {
  levels->assign(problem->levels, problem->levels + problem->num_levels);
  problem->levels = levels->data();
  const int bytes = DtypeBytes(problem->dtype);
  const int64_t boxes = problem->boxes.count, bins = problem->bins();
  const bool backward = pass == Pass::kBackward;
  std::vector<Operand> operands;
  for (Level& level : *levels) {
    operands.push_back({&level.data, problem->boxes.images, level.pixels(), bytes, backward});
  }
  const bool writes_crops = !backward && pass != Pass::kPositions;
  if (problem->crops) operands.push_back({&problem->crops, boxes, bins, bytes, writes_crops});
  if (problem->winners) {
    operands.push_back({&problem->winners, boxes, bins, sizeof(int64_t), pass == Pass::kWinners});
  }
  return operands;
}

}  // namespace tf_roi
