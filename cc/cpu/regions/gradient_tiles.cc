#include "cc/cpu/regions/gradient_tiles.h"

#include <cmath>
#include <numeric>

namespace tf_roi::cpu {

Tiling::Tiling(const RegionProblem& problem, const std::vector<Footprint>& footprints,
               int64_t pixel_bytes, int workers)
    : problem_(problem) {
  // Larger tiles cut fewer boxes, but must stay in the second-level cache and outnumber the
  // threads.
  constexpr int64_t kTileBytes = 384 << 10;
  constexpr int kTilesPerWorker = 4, kSmallestSide = 4;
  int longest_side = 1;
  for (int level = 0; level < problem.num_levels; ++level) {
    longest_side =
        std::max({longest_side, problem.levels[level].rows(), problem.levels[level].width});
  }
  Number(std::clamp(static_cast<int>(std::sqrt(kTileBytes / pixel_bytes)), 1, longest_side));
  while (workers > 1 && size() < kTilesPerWorker * workers && side_ > kSmallestSide) {
    Number(CeilDiv(side_, 2));
  }

  const auto for_each_band = [&](const Footprint& footprint, auto&& visit) {
    const auto& [level, image, pixels] = footprint;
    if (pixels.empty()) return;
    const int64_t last = Band(level, image, pixels.rows.end - 1);
    for (int64_t band = Band(level, image, pixels.rows.begin); band <= last; ++band) visit(band);
  };
  // A counting sort. Filling from the back turns each band's end into its start.
  band_starts_.assign(first_band_.back() + 1, 0);
  for (const Footprint& footprint : footprints) {
    for_each_band(footprint, [&](int64_t band) { ++band_starts_[band]; });
  }
  std::partial_sum(band_starts_.begin(), band_starts_.end(), band_starts_.begin());
  band_boxes_.resize(band_starts_.back());
  for (int64_t box = footprints.size(); box-- > 0;) {
    for_each_band(footprints[box], [&](int64_t band) { band_boxes_[--band_starts_[band]] = box; });
  }
}

void Tiling::Number(int side) {
  side_ = side;
  first_tile_ = first_band_ = {0};
  for (int level = 0; level < problem_.num_levels; ++level) {
    const Level& maps = problem_.levels[level];
    const int64_t bands = maps.width ? problem_.boxes.images * CeilDiv(maps.rows(), side) : 0;
    first_band_.push_back(first_band_.back() + bands);
    first_tile_.push_back(first_tile_.back() + bands * CeilDiv(maps.width, side));
  }
}

int64_t Tiling::Band(int level, int64_t image, int row) const {
  return first_band_[level] + image * CeilDiv(problem_.levels[level].rows(), side_) + row / side_;
}

Tiling::Tile Tiling::operator[](int64_t index) const {
  const int level =
      std::upper_bound(first_tile_.begin(), first_tile_.end(), index) - first_tile_.begin() - 1;
  const Level& maps = problem_.levels[level];
  const int across = CeilDiv(maps.width, side_), down = CeilDiv(maps.rows(), side_);
  index -= first_tile_[level];
  const int x = index % across * side_, y = index / across % down * side_;
  const int64_t image = index / across / down, band = Band(level, image, y);
  return {
      {level, image, {{y, std::min(y + side_, maps.rows())}, {x, std::min(x + side_, maps.width)}}},
      band_boxes_.data() + band_starts_[band],
      band_boxes_.data() + band_starts_[band + 1]};
}

}  // namespace tf_roi::cpu
