// Checks the shapes and settings of a region operator, and works out the shape of its crops.
#ifndef TF_ROI_CC_OPERATOR_REGION_SIGNATURE_H_
#define TF_ROI_CC_OPERATOR_REGION_SIGNATURE_H_

#include <optional>
#include <string>
#include <vector>

#include "cc/core/regions.h"
#include "cc/core/status.h"
#include "cc/operator/shape.h"

namespace tf_roi {

constexpr int kMaxCropSide = 4096;

// What each bin reads of a map.
enum class BinSource {
  kAll,
  kOwnChannels,  // Position-sensitive: channel c of the crop reads the map's c * bins + bin.
  kOwnPart,      // The same, from a map that is cut into a picture for each bin.
};

// What sets a family of region operators apart, outside its kernels.
struct RegionFamily {
  bool is_maximum = false;
  // Its winners are the indices of pixels, which users see. They come together with the crops.
  bool has_argmax = false;
  BinSource source = BinSource::kAll;
};

struct RegionSettings : RegionFamily {
  std::vector<int64_t> output_size;
  BoxFormat format;
  std::vector<double> scales;     // One for each level, or for volumes z, y and x of each.
  std::vector<double> min_areas;  // One for each level.
  bool channels_first = false;

  size_t scales_per_level() const { return format.kind == BoxFormat::kVolume ? 3 : 1; }
};

struct RegionShapes {
  std::vector<Shape> features;
  Shape boxes;
  std::optional<Shape> box_indices;
  std::optional<Shape> boxes_per_image;
  std::optional<Shape> levels;
  std::optional<Shape> winners;
  std::optional<Shape> crops_gradient;
};

// What follows from valid shapes. `batching` means something only if they are fully known.
struct RegionSignature {
  int64_t images = kUnknown;
  int64_t channels = kUnknown;
  Batching batching = Batching::kSingleImage;
  Shape crops;
};

Status CheckRegionSettings(const RegionSettings& settings);
Status CheckRegionShapes(const RegionSettings& settings, const RegionShapes& shapes,
                         RegionSignature* signature);

// The problem for checked, fully known shapes, with every data pointer still to be set. It points
// into `levels`.
RegionProblem DescribeRegionProblem(Dtype dtype, const RegionSettings& settings,
                                    const RegionShapes& shapes, const RegionSignature& signature,
                                    std::vector<Level>* levels);

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_REGION_SIGNATURE_H_
