// Where a worker writes its crops, always with the channels last.
#ifndef TF_ROI_CC_CPU_REGIONS_CROP_WRITER_H_
#define TF_ROI_CC_CPU_REGIONS_CROP_WRITER_H_

#include "cc/cpu/regions/region_plan.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/transpose.h"
#include "cc/cpu/simd/copy_loops.h"

namespace tf_roi::cpu {

// Some rows of one box's bins.
template <typename T>
struct CropPart {
  int64_t box;
  Range rows;
  Plane<T> values;  // From the first of those rows on.
  bool streams;     // Whether whole cache lines of them should go past the cache.

  // For loops that write a pixel at a time, from `data` on.
  bool StreamsPixels(const void* data) const {
    return streams && IsWholeLines(data, values.channels * sizeof(T));
  }
};

// Of one thread. With channels first, a part is staged in the cache and transposed from there.
template <typename T>
class CropWriter {
 public:
  CropWriter(const RegionProblem& problem, bool transposes, int most_rows)
      : problem_(problem),
        transposes_(transposes && problem.crops),
        streams_(IsLargerThanCache(problem.boxes.count * problem.crop_steps.item * sizeof(T))),
        staged_(transposes_ ? (1 + streams_) * SizeOf(most_rows) : 0) {}

  CropPart<T> Start(int64_t box, Range rows) const {
    if (transposes_)
      return {box, rows, {staged_.get(), problem_.crop_width, problem_.channels}, false};
    return {box, rows, CropPlane<T>(problem_, problem_.crops, box, rows.begin), streams_};
  }

  void Clear(const CropPart<T>& part) const {
    if (problem_.crops) loops_.zero(part.values.data, SizeOf(part.rows.size()), part.streams);
  }

  void Finish(const CropPart<T>& part) const {
    if (!transposes_) return;
    const int64_t bins = int64_t{part.rows.size()} * problem_.crop_width,
                  channels = problem_.channels;
    T* const result =
        Strided<T>::Crop(problem_, part.box).data + int64_t{part.rows.begin} * problem_.crop_width;
    // Only a whole crop is one run of the result, which can be streamed.
    const bool streams = streams_ && bins == problem_.bins();
    T* const planar = streams ? staged_.get() + bins * channels : result;
    Transpose(sizeof(T), bins, channels, staged_.get(), channels, planar, problem_.bins());
    if (streams) loops_.stream(planar, bins * channels, result);
  }

 private:
  int64_t SizeOf(int64_t rows) const { return rows * problem_.crop_width * problem_.channels; }

  const RegionProblem& problem_;
  const bool transposes_;
  const bool streams_;
  const Scratch<T> staged_;
  const CopyLoops<T> loops_ = ActiveLoops<CopyLoops<T>>();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_REGIONS_CROP_WRITER_H_
