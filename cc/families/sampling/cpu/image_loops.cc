#include "cc/families/sampling/cpu/image_loops.h"

#include "cc/cpu/runtime/memory.h"
#include "cc/families/sampling/cpu/image_run.h"

namespace tf_roi::cpu {
namespace {

// It advances once for each vector, and is kept ahead of the last pixel that was reached. So for a
// smooth grid it brings the next rows, and for scattered points the next image.
TF_ROI_INLINE Prefetcher<> PixelsAhead(const ImagePoints& image, int64_t end = INT64_MAX) {
  constexpr int64_t kLead = 8 << 10;
  // With fewer points than cache lines, most lines are never read.
  if (image.bytes_of_point > kCacheLine) return {image.pixels, 0, 0, 0};
  return {image.pixels, kLead, static_cast<int64_t>(image.bytes_of_point * kLanes), end};
}

template <int kChannels>
TF_ROI_INLINE int64_t BytesOf(int64_t pixels) {
  return pixels * kChannels * sizeof(float);
}

template <int kChannels>
void SampleImage(const ImagePoints image, float* samples) {
  auto ahead = PixelsAhead(image);
  const auto sample = [&](const Run& run, const float*, float* results) TF_ROI_INLINE_LAMBDA {
    ahead.KeepAheadOf(BytesOf<kChannels>(run.last_pair()));
    for (int vector = 0; vector < run.vectors(); ++vector) {
      ahead.Advance();
      run.WithTaps(vector, [&](const auto& taps) TF_ROI_INLINE_LAMBDA {
        Numbers<kChannels> sums{};
        const auto add = [&](int row, int side, const Floats* pixel) TF_ROI_INLINE_LAMBDA {
          const auto tap = taps.At(row, side);
          TF_ROI_UNROLL
          for (int i = 0; i < kChannels; ++i) sums.of[i] += tap.weight * taps.OnMap(tap, pixel[i]);
        };
        run.ForEachPixel<kChannels>(vector, image.pixels, add);
        sums.Write(results + vector * kLanes * kChannels);
      });
    }
  };
  ForEachRun<0, kChannels>(image, nullptr, samples, sample);
}

template <int kChannels>
void DifferentiateImage(const ImagePoints image, const float* upstream, float* points_gradient) {
  auto ahead = PixelsAhead(image);
  const auto differentiate = [&](const Run& run, const float* of_run,
                                 float* results) TF_ROI_INLINE_LAMBDA {
    ahead.KeepAheadOf(BytesOf<kChannels>(run.last_pair()));
    for (int vector = 0; vector < run.vectors(); ++vector) {
      ahead.Advance();
      run.WithTaps(vector, [&](const auto& taps) TF_ROI_INLINE_LAMBDA {
        const auto gradient = ReadVector<kChannels>(of_run, vector);
        PointSlopes<Floats> slopes;
        const auto add = [&](int row, int side, const Floats* pixel) TF_ROI_INLINE_LAMBDA {
          const auto tap = taps.At(row, side);
          Floats product{};
          TF_ROI_UNROLL
          for (int i = 0; i < kChannels; ++i) product += gradient.of[i] * pixel[i];
          slopes.Add(tap, taps.OnMap(tap, product));
        };
        run.ForEachPixel<kChannels>(vector, image.pixels, add);
        const Position<Floats> found = slopes.OfPoint(Floats{} + 1);
        Numbers<2>{{found.x, found.y}}.Write(results + vector * kLanes * 2);
      });
    }
  };
  ForEachRun<kChannels, 2>(image, upstream, points_gradient, differentiate);
}

// What one vector of points adds to a pair of pixels each.
template <int kChannels>
struct PairShares {
  static constexpr int kQuads = kChannels / 2;
  Floats of[2 * kChannels];

  // Brings each point's numbers together in fours, and any last two.
  TF_ROI_INLINE void Arrange() {
    TF_ROI_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) TransposeQuads(of + 4 * quad);
    if constexpr (kChannels % 2) InterleaveQuads(of + 4 * kQuads);
  }

  // For the point in lane `group + lane`, where the first is a multiple of four.
  TF_ROI_INLINE void AddTo(float* to, int group, int lane) const {
    const auto add = [&](auto part, int vector, int first) TF_ROI_INLINE_LAMBDA {
      using Part = decltype(part);
      const auto* from = reinterpret_cast<const float*>(of + vector) + first;
      StoreBits(LoadBits<Part>(to) + LoadBits<Part>(from), to);
    };
    TF_ROI_UNROLL
    for (int quad = 0; quad < kQuads; ++quad, to += 4) add(Quad{}, 4 * quad + lane, group);
    if (kChannels % 2) add(Pair{}, 4 * kQuads + lane / 2, group + lane % 2 * 2);
  }
};

template <int kChannels>
void ScatterImage(const ImagePoints image, const float* upstream, Range band) {
  // A pixel is cleared only when the points get that far, so it stays in the cache.
  int cleared = band.begin;
  const auto clear_until = [&](int end) TF_ROI_INLINE_LAMBDA {
    if (end <= cleared) return;
    __builtin_memset(image.pixels + int64_t{cleared} * kChannels, 0,
                     BytesOf<kChannels>(end - cleared));
    cleared = end;
  };
  auto ahead = PixelsAhead(image, BytesOf<kChannels>(band.end));
  const auto scatter = [&](const Run& run, const float* of_run, float*) TF_ROI_INLINE_LAMBDA {
    const int last_pair = run.last_pair();
    clear_until(Min(last_pair + 2, band.end));
    ahead.KeepAheadOf(BytesOf<kChannels>(Max(last_pair, band.begin)));
    PairShares<kChannels> shares[2][Run::kVectors];
    for (int vector = 0; vector < run.vectors(); ++vector) {
      ahead.Advance();
      const auto gradient = ReadVector<kChannels>(of_run, vector);
      run.WithTaps(vector, [&](const auto& taps) TF_ROI_INLINE_LAMBDA {
        Bilinear::ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
          PairShares<kChannels> own;
          TF_ROI_UNROLL
          for (int i = 0; i < 2 * kChannels; ++i) {
            const auto tap = taps.At(row, i / kChannels);
            own.of[i] = taps.OnMap(tap, tap.weight * gradient.of[i % kChannels]);
          }
          own.Arrange();
          shares[row][vector] = own;
        });
      });
    }
    // Neighbours take their turns far apart. A load that overlaps a part of a recent store waits.
    for (int turn = 0; turn < 2 * 4; ++turn) {
      const int row = turn / 4, lane = turn % 4;
      for (int vector = 0; vector < run.vectors(); ++vector) {
        TF_ROI_UNROLL
        for (int group = 0; group < kLanes; group += 4) {
          const int pixel = run.PairOf(row, vector, group + lane);
          if (!band.Contains(pixel)) continue;
          shares[row][vector].AddTo(image.pixels + int64_t{pixel} * kChannels, group, lane);
        }
      }
    }
  };
  ForEachRun<kChannels, 0>(image, upstream, nullptr, scatter);
  clear_until(band.end);
}

void Sample(const ImagePoints& image, float* samples) {
  constexpr decltype(&SampleImage<1>) kByChannels[] = {SampleImage<1>, SampleImage<2>,
                                                       SampleImage<3>, SampleImage<4>};
  kByChannels[image.channels - 1](image, samples);
}

void Differentiate(const ImagePoints& image, const float* upstream, float* points_gradient) {
  constexpr decltype(&DifferentiateImage<1>) kByChannels[] = {
      DifferentiateImage<1>, DifferentiateImage<2>, DifferentiateImage<3>, DifferentiateImage<4>};
  kByChannels[image.channels - 1](image, upstream, points_gradient);
}

void Scatter(const ImagePoints& image, const float* upstream, Range band) {
  constexpr decltype(&ScatterImage<1>) kByChannels[] = {ScatterImage<1>, ScatterImage<2>,
                                                        ScatterImage<3>, ScatterImage<4>};
  kByChannels[image.channels - 1](image, upstream, band);
}

}  // namespace

template <Isa>
ImageLoops ImageLoops::For() {
  return {Sample, Differentiate, Scatter};
}

template ImageLoops ImageLoops::For<kThisIsa>();

}  // namespace tf_roi::cpu
