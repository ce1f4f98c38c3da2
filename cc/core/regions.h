// The one place where every batching form and box format becomes an image, a level and
// intervals in pixels. Shared by the region operators on every device.
#ifndef TF_ROI_CC_CORE_REGIONS_H_
#define TF_ROI_CC_CORE_REGIONS_H_

#include "cc/core/base.h"
#include "cc/core/box_format.h"
#include "cc/core/dtype.h"
#include "cc/core/pass.h"
#include "cc/core/status.h"

namespace tf_roi {

// How many values lie between neighbours in a batch of maps or of crops.
struct Steps {
  int64_t item;
  int64_t pixel;
  int64_t channel;
  int width;  // A row's step is this many pixels.
  // Of position-sensitive maps, in which each bin has channels of its own.
  int64_t bin_row;
  int64_t bin_column;

  static Steps Dense(int64_t items, int rows, int width, int64_t channels, bool channels_first) {
    const int64_t pixels = int64_t{rows} * width;
    if (items == 0 || pixels == 0) return {};  // The other sizes could overflow.
    return {
        pixels * channels, channels_first ? 1 : channels, channels_first ? pixels : 1, width, 0, 0};
  }

  TF_ROI_INLINE int64_t To(int64_t y, int64_t x) const { return (y * width + x) * pixel; }
  TF_ROI_INLINE int64_t ToBin(int row, int column) const {
    return row * bin_row + column * bin_column;
  }
};

// One batch of feature maps or volumes, or of their gradients. The kernels take a volume as one
// tall map, whose rows run through all of its slices.
struct Level {
  // Map pixels per image pixel.
  struct Scales {
    double x, y, z;
  };

  void* data;
  int depth;  // 1 for a map.
  int height;
  int width;
  Steps steps;
  Scales scales;
  double fineness;  // Orders the levels: a map's scale, or the product of a volume's three.
  double min_area;  // The smallest box, in image pixels, that this level takes.

  TF_ROI_INLINE int rows() const { return depth * height; }
  TF_ROI_INLINE int64_t pixels() const { return int64_t{rows()} * width; }
};

inline const char* IndexColumnAdvice(BoxFormat format) {
  if (format.kind != BoxFormat::kUpright)
    return ". The extra column is an image index, and comes first";
  return ". Five columns are an image index and then a box. If yours end in a score, pass "
         "boxes[..., :4]. If they end in an angle, name a rotated format, such as "
         "center_xywhr_deg_ccw";
}

// The shapes are those of upright boxes.
enum class Batching {
  kPadded,       // [B, N, 4]; `batch`, if given, counts the real rows of each image.
  kIndices,      // [K, 4]; `batch` has each row's image.
  kCounts,       // [K, 4]; `batch` counts the consecutive rows of each image.
  kSingleImage,  // [K, 4]
  kIndexColumn,  // [K, 5]
};

struct BoxList {
  const void* coordinates = nullptr;  // float, or double for float64 features.
  int64_t count = 0;
  int64_t images = 0;
  BoxFormat format;
  double image_height = 0;  // The finest level's, times its stride.
  double image_width = 0;
  Batching batching = Batching::kSingleImage;
  IndexArray batch;
  IndexArray levels;                    // Optional: overrides the choice by area.
  const int64_t* row_splits = nullptr;  // For kCounts; the backend fills it with CountsToSplits.

  TF_ROI_INLINE int columns() const {
    return format.columns() + (batching == Batching::kIndexColumn);
  }
  // Where a row's box starts, after any index.
  TF_ROI_INLINE int64_t BoxOffset(int64_t row) const {
    return (row + 1) * columns() - format.columns();
  }
};

// What every region operator works on: maps, boxes, and a crop for each box. A forward pass reads
// the maps and writes the crops; a backward pass does the opposite.
struct RegionProblem {
  Dtype dtype = Dtype::kFloat32;
  const Level* levels = nullptr;
  int num_levels = 0;
  BoxList boxes;
  int64_t channels = 0;  // Of the crops.
  int crop_depth = 1;
  int crop_height = 0;
  int crop_width = 0;
  Steps crop_steps{};
  bool channels_first = false;
  bool position_sensitive = false;
  void* crops = nullptr;
  void* winners = nullptr;         // int64, shaped like the crops: what won each maximum.
  void* boxes_gradient = nullptr;  // Shaped and typed like the boxes.

  // With one channel, or with only zeros to write, the layouts are the same. Position-sensitive
  // kernels follow the steps, in any layout.
  bool NeedsTransposing() const {
    return channels_first && channels > 1 && boxes.count > 0 && !position_sensitive;
  }

  // The maps have this many times the crops' channels.
  TF_ROI_INLINE int64_t planes() const { return position_sensitive ? bins() : 1; }
  TF_ROI_INLINE int crop_rows() const { return crop_depth * crop_height; }
  TF_ROI_INLINE int64_t bins() const { return int64_t{crop_rows()} * crop_width; }
  TF_ROI_INLINE Rectangle all_bins() const { return {{0, crop_rows()}, {0, crop_width}}; }
};

// A region problem with one family's own settings, whose type picks the kernel.
template <typename Settings>
struct RegionsWith : RegionProblem {
  Settings settings;
};

enum class Verdict {
  kUsable,
  kPadding,
  kBadCounts,
  kBadImage,
  kBadLevel,
  kBadCoordinate,
  kEmptyMap,
};

// Only the verdict is set unless it is kUsable.
template <typename Real>
struct Region {
  Verdict verdict;
  int level;
  int64_t image;
  Interval<Real> y;
  Interval<Real> x;
  Interval<Real> z;                // Of a volume.
  Real center_x, center_y, angle;  // Of a rotated box, whose intervals are those at the angle 0.
};

// Writes images + 1 offsets. The last is -1 if a count is negative or they do not add up.
TF_ROI_INLINE void CountsToSplits(const BoxList& boxes, int64_t* splits) {
  int64_t total = splits[0] = 0;
  for (int64_t image = 0; image < boxes.images; ++image) {
    const int64_t count = boxes.batch[image];
    total = total < 0 || count < 0 || count > boxes.count - total ? -1 : total + count;
    splits[image + 1] = total;
  }
  if (total != boxes.count) splits[boxes.images] = -1;
}

template <typename Real>
TF_ROI_INLINE Verdict FindImage(const BoxList& boxes, int64_t row, int64_t* image) {
  *image = 0;
  if (boxes.batching == Batching::kPadded) {
    const int64_t slots = boxes.count / boxes.images;
    *image = row / slots;
    if (!boxes.batch.data) return Verdict::kUsable;
    const int64_t used = boxes.batch[*image];
    if (used < 0 || used > slots) return Verdict::kBadCounts;
    return row - *image * slots < used ? Verdict::kUsable : Verdict::kPadding;
  }
  if (boxes.batching == Batching::kCounts) {
    if (boxes.row_splits[boxes.images] < 0) return Verdict::kBadCounts;
    for (int64_t end = boxes.images; end - *image > 1;) {
      const int64_t middle = (*image + end) / 2;
      if (boxes.row_splits[middle] <= row) {
        *image = middle;
      } else {
        end = middle;
      }
    }
  } else if (boxes.batching == Batching::kIndices) {
    *image = boxes.batch[row];
  } else if (boxes.batching == Batching::kIndexColumn) {
    const Real index = static_cast<const Real*>(boxes.coordinates)[row * boxes.columns()];
    if (!(index >= -1 && index <= static_cast<Real>(boxes.images))) return Verdict::kBadImage;
    *image = static_cast<int64_t>(index);
    if (static_cast<Real>(*image) != index) return Verdict::kBadImage;
  }
  if (*image == -1) return Verdict::kPadding;
  return *image >= 0 && *image < boxes.images ? Verdict::kUsable : Verdict::kBadImage;
}

// The error for a row of flat boxes, in host memory, whose image does not exist.
template <typename Real>
Status BadImage(const BoxList& boxes, int64_t row) {
  const bool is_column = boxes.batching == Batching::kIndexColumn;
  const auto explain = [&](const char* what, auto index) {
    return Error(Status::kBadData, what, "[", row, "] is ", index,
                 ", but must be a whole number in [0, ", boxes.images, "), or -1 for padding",
                 is_column ? IndexColumnAdvice(boxes.format) : "");
  };
  if (!is_column) return explain("box_indices", boxes.batch[row]);
  const Real index = static_cast<const Real*>(boxes.coordinates)[row * boxes.columns()];
  return explain("the image index in column 0 of boxes", index);
}

TF_ROI_INLINE int FinestLevel(const Level* levels, int num_levels) {
  int finest = 0;
  for (int i = 1; i < num_levels; ++i) {
    if (levels[i].fineness > levels[finest].fineness) finest = i;
  }
  return finest;
}

// The coarsest level that the box is large enough for, else the finest. Comparing areas avoids
// sqrt and log, whose rounding would put a borderline box on different levels on different devices.
template <typename Real>
TF_ROI_INLINE int LevelForArea(const Level* levels, int num_levels, Real area) {
  int level = FinestLevel(levels, num_levels);
  for (int i = 0; i < num_levels; ++i) {
    const bool coarser = levels[i].fineness < levels[level].fineness;
    if (coarser && area >= static_cast<Real>(levels[i].min_area)) level = i;
  }
  return level;
}

// `levels` is passed apart from the problem because a GPU has its own copy of them.
template <typename Real>
TF_ROI_INLINE Region<Real> LocateBox(const BoxList& boxes, const Level* levels, int num_levels,
                                     int64_t row) {
  Region<Real> region{};
  const auto fail = [&region](Verdict verdict) {
    region.verdict = verdict;
    return region;
  };
  region.verdict = FindImage<Real>(boxes, row, &region.image);
  if (region.verdict != Verdict::kUsable) return region;

  const Real image_height = boxes.format.relative ? static_cast<Real>(boxes.image_height) : 1;
  const Real image_width = boxes.format.relative ? static_cast<Real>(boxes.image_width) : 1;
  const Real* box = static_cast<const Real*>(boxes.coordinates) + boxes.BoxOffset(row);
  const BoxFormat format = boxes.format;
  const auto read = [&](int axis, Real unit) {
    const Real* own = box + format.ColumnOf(axis);
    return ToInterval(format.encoding, own[0] * unit, own[format.axes()] * unit);
  };
  region.x = read(0, image_width), region.y = read(1, image_height);
  region.z = format.kind == BoxFormat::kVolume ? read(2, 1) : Interval<Real>{0, 1, 1};
  if (format.kind == BoxFormat::kRotated) {
    region.center_x = box[0], region.center_y = box[1], region.angle = box[4];
  }

  const Real size = region.y.size * region.x.size * region.z.size;
  const int64_t chosen =
      boxes.levels.data ? boxes.levels[row] : LevelForArea(levels, num_levels, size);
  if (chosen < 0 || chosen >= num_levels) return fail(Verdict::kBadLevel);
  region.level = static_cast<int>(chosen);

  // In double, any finite float32 box passes, even one whose size overflows float32.
  const Level& level = levels[region.level];
  const auto finite = [](const Interval<Real>& side, double scale) {
    return IsFinite(side.low * scale) &&
           IsFinite((static_cast<double>(side.high) - side.low) * scale);
  };
  if (!finite(region.x, level.scales.x) || !finite(region.y, level.scales.y) ||
      !finite(region.z, level.scales.z) || !IsFinite(region.angle)) {
    return fail(Verdict::kBadCoordinate);
  }
  return level.pixels() == 0 ? fail(Verdict::kEmptyMap) : region;
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_REGIONS_H_
