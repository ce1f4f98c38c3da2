#include "cc/cpu/regions/region_plan.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "cc/core/padded_boxes.h"

namespace tf_roi::cpu {
namespace {

template <typename... Parts>
Status Bad(const Parts&... parts) {
  return Error(Status::kBadData, parts...);
}

// Apart from the boxes, because the counts can be wrong even when there are none.
Status CheckCounts(const BoxList& boxes) {
  const bool padded = boxes.batching == Batching::kPadded;
  if (!(padded && boxes.batch.data) && boxes.batching != Batching::kCounts) return {};
  int64_t total = 0;
  for (int64_t image = 0; image < boxes.images; ++image) {
    const int64_t count = boxes.batch[image];
    const int64_t most = padded ? boxes.count / boxes.images : boxes.count;
    if (count < 0 || count > most) {
      return Bad("boxes_per_image[", image, "] is ", count, ", but must be from 0 to ", most,
                 padded ? ", the rows of each image" : ", which the counts must sum to");
    }
    total += count;
  }
  if (padded || total == boxes.count) return {};
  return Bad("boxes_per_image sums to ", total, ", but must sum to the number of boxes, ",
             boxes.count);
}

// The row as the user would index it.
std::string Subscript(const BoxList& boxes, int64_t row) {
  if (boxes.batching != Batching::kPadded) return "[" + std::to_string(row) + "]";
  const int64_t slots = boxes.count / boxes.images;
  return "[" + std::to_string(row / slots) + ", " + std::to_string(row % slots) + "]";
}

template <typename Real>
Status Explain(const RegionProblem& problem, int64_t row, const Region<Real>& region) {
  const BoxList& boxes = problem.boxes;
  const std::string at = Subscript(boxes, row);
  if (region.verdict == Verdict::kBadImage) return BadImage<Real>(boxes, row);
  if (region.verdict == Verdict::kBadLevel) {
    return Bad("levels", at, " is ", boxes.levels[row], ", but must be in [0, ", problem.num_levels,
               ")");
  }
  if (region.verdict == Verdict::kEmptyMap) {
    const Level& level = problem.levels[region.level];
    return Bad("boxes", at, " samples an empty map: level ", region.level, " of features is ",
               level.rows(), " by ", level.width, " pixels, but must be at least 1 by 1");
  }
  const Real* box = static_cast<const Real*>(boxes.coordinates) + boxes.BoxOffset(row);
  return Bad("boxes", at, " is ", ShowBox(box, boxes.format.columns()),
             ", but its edges must be finite, also after scaling");
}

}  // namespace

template <typename Real>
Status LocateBoxes(const RegionProblem& problem, std::vector<Region<Real>>* regions) {
  BoxList boxes = problem.boxes;
  TF_ROI_RETURN_IF_ERROR(CheckCounts(boxes));
  std::vector<int64_t> splits;
  if (boxes.batching == Batching::kCounts) {
    splits.resize(boxes.images + 1);
    CountsToSplits(boxes, splits.data());
    boxes.row_splits = splits.data();
  }
  regions->reserve(boxes.count);
  for (int64_t row = 0; row < boxes.count; ++row) {
    regions->push_back(LocateBox<Real>(boxes, problem.levels, problem.num_levels, row));
    const Verdict verdict = regions->back().verdict;
    if (verdict != Verdict::kUsable && verdict != Verdict::kPadding) {
      return Explain(problem, row, regions->back());
    }
  }
  return {};
}

template Status LocateBoxes(const RegionProblem&, std::vector<Region<float>>*);
template Status LocateBoxes(const RegionProblem&, std::vector<Region<double>>*);

std::vector<int64_t> SpatialOrder(const std::vector<Footprint>& footprints) {
  // Each map is walked in bands, alternately left to right and right to left. The order affects
  // only speed, so the fields of the key may wrap.
  constexpr int kBandRows = 16;
  std::vector<std::pair<uint64_t, int64_t>> keyed(footprints.size());
  for (size_t box = 0; box < footprints.size(); ++box) {
    const auto& [level, image, pixels] = footprints[box];
    const uint16_t band = (pixels.rows.begin + pixels.rows.end) / 2 / kBandRows;
    const uint16_t column = (pixels.columns.begin + pixels.columns.end) / 2;
    const uint64_t map = static_cast<uint64_t>(image) << 8 | static_cast<uint8_t>(level);
    keyed[box] = {map << 32 | uint64_t{band} << 16 | (band % 2 ? column ^ 0xffff : column), box};
  }
  std::sort(keyed.begin(), keyed.end());
  std::vector<int64_t> order(keyed.size());
  std::transform(keyed.begin(), keyed.end(), order.begin(), [](auto key) { return key.second; });
  return order;
}

double EstimateWork(const RegionProblem& problem, const std::vector<Footprint>& footprints) {
  constexpr int kReadsPerBin = 4;
  constexpr int64_t kLanes = 16;  // Fewer channels than one vector take as long as a full one.
  double pixels = 0;
  for (const Footprint& footprint : footprints) {
    const auto& [rows, columns] = footprint.pixels;
    pixels += static_cast<double>(rows.size()) * columns.size() + kReadsPerBin * problem.bins();
  }
  return pixels * std::max(problem.channels, kLanes);
}

}  // namespace tf_roi::cpu
