#include "cc/operator/region_signature.h"

#include <cmath>

#include "cc/operator/box_formats.h"
#include "cc/operator/map_shape.h"

namespace tf_roi {
namespace {

Status CheckFeatures(const RegionSettings& settings, const std::vector<Shape>& features,
                     RegionSignature* signature) {
  if (features.size() != settings.min_areas.size()) {
    return BadSignature("features has ", features.size(), " levels, but there are ",
                        settings.min_areas.size(), " strides; they must agree");
  }
  for (size_t i = 0; i < features.size(); ++i) {
    const Shape& shape = features[i];
    const std::string name =
        features.size() > 1 ? "features[" + std::to_string(i) + "]" : "features";
    const auto bad = [&](const auto&... parts) {
      return BadSignature(name, " has shape ", shape, ", but ", parts...);
    };
    const int axes = settings.format.axes();
    if (axes == 2 && shape.rank() == 5) {
      return bad("must have rank 4. A volume needs the box_format xyzxyz or zyxzyx");
    }
    const bool indexed = settings.has_argmax || settings.format.kind == BoxFormat::kRotated;
    TF_ROI_RETURN_IF_ERROR(CheckMaps(name, shape, settings.channels_first, axes, indexed));
    const MapShape maps = MapShape::Of(shape, settings.channels_first, axes);
    for (int axis = 0; settings.source == BinSource::kOwnPart && axis < axes; ++axis) {
      if (maps.sides[axis] % settings.output_size[axis] <= 0) continue;
      return bad("a mosaic's sides must be multiples of ", Shape(settings.output_size));
    }
    if (!MergeDim(&signature->images, maps.images)) {
      return bad("the batch size of the levels before it is ", signature->images);
    }
    if (!MergeDim(&signature->channels, maps.channels)) {
      return bad("the levels before it have ", signature->channels, " channels");
    }
  }
  if (settings.source != BinSource::kOwnChannels || signature->channels == kUnknown) return {};
  const int64_t rows = settings.output_size[0], columns = settings.output_size[1];
  if (signature->channels % (rows * columns) != 0) {
    return BadSignature("position_sensitive needs channels that the ", rows, " by ", columns,
                        " bins divide, and not ", signature->channels);
  }
  signature->channels /= rows * columns;
  return {};
}

Status FindBatching(BoxFormat format, const RegionShapes& shapes, Batching* batching) {
  const Shape& boxes = shapes.boxes;
  if (shapes.box_indices && shapes.boxes_per_image) {
    return BadSignature("box_indices and boxes_per_image are both given; pass at most one");
  }
  const bool padded = boxes.rank() == 3;
  const bool rank_fits = padded || boxes.MayHaveRank(2);
  const int columns = format.columns();
  const bool has_index = rank_fits && !padded && boxes[-1] == columns + 1;
  if (!rank_fits || !(has_index || boxes.MayHoldBoxes(columns))) {
    return BadSignature(
        "boxes has shape ", boxes, ", but must be [B, N, ", columns, "], [K, ", columns,
        "] or [K, ", columns + 1, "]",
        boxes.rank() > 0 && boxes[-1] == columns + 1 ? IndexColumnAdvice(format) : "",
        AdviseOnColumns(format, boxes));
  }
  if ((shapes.box_indices && (padded || has_index)) || (shapes.boxes_per_image && has_index)) {
    return BadSignature("boxes of shape ", boxes, " already name their images, so ",
                        shapes.box_indices ? "box_indices" : "boxes_per_image",
                        " must not be given", has_index ? IndexColumnAdvice(format) : "");
  }
  *batching = padded                   ? Batching::kPadded
              : has_index              ? Batching::kIndexColumn
              : shapes.box_indices     ? Batching::kIndices
              : shapes.boxes_per_image ? Batching::kCounts
                                       : Batching::kSingleImage;
  return {};
}

// Sets `rows` to the shape of the boxes without their last dimension.
Status CheckBoxes(BoxFormat format, const RegionShapes& shapes, RegionSignature* signature,
                  Shape* rows) {
  const Shape& boxes = shapes.boxes;
  TF_ROI_RETURN_IF_ERROR(FindBatching(format, shapes, &signature->batching));
  if (signature->batching == Batching::kPadded) {
    if (!MergeDim(&signature->images, boxes[0])) {
      return BadSignature("boxes has shape ", boxes, ", but the batch size of features is ",
                          signature->images);
    }
    *rows = Shape({signature->images, boxes[1]});
  } else if (boxes.has_rank() || shapes.box_indices) {
    *rows = Shape({boxes[0]});
  }
  const bool names_no_image =
      signature->batching == Batching::kSingleImage && boxes[-1] == format.columns();
  if (names_no_image && signature->images != kUnknown && signature->images != 1) {
    return BadSignature(
        "boxes has shape ", boxes, " and features has ", signature->images,
        " images; unless there is exactly one, pass box_indices or boxes_per_image");
  }
  for (const auto& [name, shape] :
       {std::pair{"box_indices", &shapes.box_indices}, std::pair{"levels", &shapes.levels}}) {
    if (*shape && !rows->Merge(**shape)) {
      return BadSignature(name, " has shape ", **shape,
                          ", but must have one entry for each box: ", *rows);
    }
  }
  if (shapes.boxes_per_image) {
    Shape wanted({signature->images});
    if (!wanted.Merge(*shapes.boxes_per_image)) {
      const bool has_sum = rows->rank() == 1 && (*rows)[0] != kUnknown;
      return BadSignature("boxes_per_image has shape ", *shapes.boxes_per_image,
                          ", but must have one count for each image: ", wanted,
                          has_sum ? ", with sum " + std::to_string((*rows)[0]) : "");
    }
    if (rows->rank() == 2 && !rows->Merge(Shape({wanted[0], kUnknown}))) {
      return BadSignature("boxes_per_image has shape ", wanted, ", but the boxes' rows have shape ",
                          *rows);
    }
  }
  return {};
}

Level DescribeLevel(const RegionSettings& settings, const Shape& shape, size_t number) {
  const MapShape maps = MapShape::Of(shape, settings.channels_first, settings.format.axes());
  const double* own = &settings.scales[number * settings.scales_per_level()];
  const bool is_volume = settings.format.kind == BoxFormat::kVolume;
  Level level{};
  level.depth = maps.depth(), level.height = maps.height(), level.width = maps.width();
  level.scales = is_volume ? Level::Scales{own[2], own[1], own[0]} : Level::Scales{*own, *own, 1};
  level.fineness = is_volume ? own[0] * own[1] * own[2] : *own;
  level.min_area = settings.min_areas[number];
  Steps& steps = level.steps =
      Steps::Dense(maps.images, maps.rows(), maps.width(), maps.channels, settings.channels_first);
  const int64_t rows = settings.output_size[0], columns = settings.output_size[1];
  if (settings.source == BinSource::kOwnChannels && maps.channels > 0) {
    steps.bin_column = steps.channel, steps.bin_row = columns * steps.channel;
    steps.channel *= rows * columns;
  } else if (settings.source == BinSource::kOwnPart) {
    level.height /= rows, level.width /= columns;
    steps.bin_column = steps.To(0, level.width), steps.bin_row = steps.To(level.height, 0);
  }
  return level;
}

}  // namespace

Status CheckRegionSettings(const RegionSettings& settings) {
  const size_t axes = settings.format.axes();
  if (settings.output_size.size() != axes) {
    return BadSignature("output_size has ", settings.output_size.size(), " sides, but must have ",
                        axes);
  }
  int64_t bins = 1;
  for (const int64_t side : settings.output_size) {
    if (side < 1 || side > kMaxCropSide) {
      return BadSignature("output_size has a side of ", side, ", but each must be from 1 to ",
                          kMaxCropSide);
    }
    bins *= side;
  }
  if (bins > kMaxCropSide * kMaxCropSide) {
    return BadSignature("output_size is ", Shape(settings.output_size), ", but may have at most ",
                        kMaxCropSide * kMaxCropSide, " bins");
  }
  if (settings.min_areas.size() * settings.scales_per_level() != settings.scales.size()) {
    return BadSignature("there are ", settings.scales.size(), " scales and ",
                        settings.min_areas.size(), " min_areas; they must agree");
  }
  for (const double scale : settings.scales) {
    if (!(scale > 0 && std::isfinite(scale))) {
      return BadSignature("a scale is ", scale, ", but must be positive and finite");
    }
  }
  for (const double area : settings.min_areas) {
    if (!(area >= 0)) return BadSignature("a min_area is ", area, ", but must be 0 or more");
  }
  return {};
}

Status CheckRegionShapes(const RegionSettings& settings, const RegionShapes& shapes,
                         RegionSignature* signature) {
  TF_ROI_RETURN_IF_ERROR(CheckFeatures(settings, shapes.features, signature));
  Shape rows;
  TF_ROI_RETURN_IF_ERROR(CheckBoxes(settings.format, shapes, signature, &rows));
  if (rows.has_rank()) {
    std::vector<int64_t> dims = rows.dims();
    dims.insert(dims.end(), settings.output_size.begin(), settings.output_size.end());
    dims.insert(dims.end() - (settings.channels_first ? settings.format.axes() : 0),
                signature->channels);
    signature->crops = Shape(std::move(dims));
  }
  for (const auto& [name, shape] :
       {std::pair{"winners", &shapes.winners}, std::pair{"the gradient", &shapes.crops_gradient}}) {
    if (*shape && !signature->crops.Merge(**shape)) {
      return BadSignature(name, " has shape ", **shape,
                          ", but must be shaped like the crops: ", signature->crops);
    }
  }
  return {};
}

RegionProblem DescribeRegionProblem(Dtype dtype, const RegionSettings& settings,
                                    const RegionShapes& shapes, const RegionSignature& signature,
                                    std::vector<Level>* levels) {
  levels->clear();
  for (size_t i = 0; i < shapes.features.size(); ++i) {
    levels->push_back(DescribeLevel(settings, shapes.features[i], i));
  }
  const MapShape crop{1, settings.output_size, 1};
  RegionProblem problem;
  problem.dtype = dtype;
  problem.levels = levels->data();
  problem.num_levels = static_cast<int>(levels->size());
  problem.boxes.count = shapes.boxes[0] * (shapes.boxes.rank() == 3 ? shapes.boxes[1] : 1);
  problem.boxes.images = signature.images;
  problem.boxes.format = settings.format;
  const Level& finest = (*levels)[FinestLevel(problem.levels, problem.num_levels)];
  problem.boxes.image_height = finest.height / finest.scales.y;
  problem.boxes.image_width = finest.width / finest.scales.x;
  problem.boxes.batching = signature.batching;
  problem.channels = signature.channels;
  problem.crop_depth = crop.depth();
  problem.crop_height = crop.height();
  problem.crop_width = crop.width();
  problem.crop_steps = Steps::Dense(problem.boxes.count, crop.rows(), crop.width(),
                                    problem.channels, settings.channels_first);
  problem.channels_first = settings.channels_first;
  problem.position_sensitive = settings.source != BinSource::kAll;
  return problem;
}

}  // namespace tf_roi
