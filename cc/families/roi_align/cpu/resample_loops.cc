#include "cc/families/roi_align/cpu/resample_loops.h"

#include "cc/cpu/simd/simd.h"
#include "cc/families/roi_align/cpu/mixer.h"

namespace tf_roi::cpu {
namespace {

// Enough independent sums to hide the latency of a multiply-add, within the register file.
constexpr int kSumVectors = kThisIsa == Isa::kAvx512 ? 16 : 8;

// Two bfloat16 values share 32 bits, so a shift widens the even ones and a mask the odd ones. That
// is half the work of widening them in order, and only the sums then have to be put in order.
template <typename Block, typename T>
constexpr bool kInPairs = std::is_same_v<T, BFloat16> && Block::kCount % 2 == 0;

// Vector `i` of a block. Of each two paired vectors, the first has the even values.
template <bool kPaired, int kLanes, typename From, typename V = Vector<RealFor<From>, kLanes>>
TF_ROI_INLINE V LoadVector(const From* block, int i) {
  if constexpr (!kPaired) {
    return Load<kLanes>(block + i * kLanes);
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    const auto pairs = LoadBits<Vector<uint32_t, kLanes>>(block + i / 2 * 2 * kLanes);
    return BitCast<V>(i % 2 ? pairs & 0xffff0000 : pairs << 16);
  } else {
    const V a = Load<kLanes>(block + i / 2 * 2 * kLanes),
            b = Load<kLanes>(block + (i | 1) * kLanes);
    constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
    return i % 2 ? Alternate<1>(a, b, kAll) : Alternate<0>(a, b, kAll);
  }
}

template <int kLanes, typename V, typename To>
TF_ROI_INLINE void StorePair(V even, V odd, To* to, bool stream) {
  if constexpr (std::is_same_v<To, BFloat16>) {
    const auto low = RoundToBFloat16<kLanes>(even), high = RoundToBFloat16<kLanes>(odd);
    StoreBits(low >> 16 | (high & 0xffff0000), to, stream);
  } else {
    constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
    Store<kLanes>(Interleave<0>(even, odd, kAll), to, stream);
    Store<kLanes>(Interleave<kLanes / 2>(even, odd, kAll), to + kLanes, stream);
  }
}

// What one box adds to one pixel of the result.
template <typename T>
struct Term {
  const T* source;
  Taps<RealFor<T>> rows;
  Taps<RealFor<T>> columns;
};

// One block of channels of one pixel of the result. `layout` is that of every term's source.
template <typename Block, bool kAdd, typename T, typename Result>
TF_ROI_INLINE void WeightedSum(const Term<T>* terms, int count, Plane<const T> layout,
                               int64_t channel, Result* result, bool stream) {
  using Real = RealFor<T>;
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  constexpr bool kPaired = kInPairs<Block, T>;
  Vector<Real, kLanes> sums[kCount];
  result = Opaque(result + channel);
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; ++i) {
    sums[i] = kAdd ? LoadVector<kPaired, kLanes>(result, i) : Vector<Real, kLanes>{};
  }
  for (const Term<T>* term = terms; term < terms + count; ++term) {
    for (const Tap<Real>& row : term->rows) {
      const T* line = term->source + channel + row.index * layout.width * layout.channels;
      for (const Tap<Real>& column : term->columns) {
        const T* pixel = Opaque(line + column.index * layout.channels);
        const Real weight = row.weight * column.weight;
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) sums[i] += weight * LoadVector<kPaired, kLanes>(pixel, i);
      }
    }
  }
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; i += 1 + kPaired) {
    if constexpr (kPaired) {
      StorePair<kLanes>(sums[i], sums[i + 1], result + i * kLanes, stream);
    } else {
      Store<kLanes>(sums[i], result + i * kLanes, stream);
    }
  }
}

template <bool kAdd, typename T, typename Result>
TF_ROI_INLINE void SumInBlocks(const Term<T>* terms, int count, Plane<const T> layout,
                               Result* result, bool stream) {
  ForEachChannelBlock<T, kSumVectors, /*kTuned=*/sizeof(T) < 8>(
      layout.channels, [&](auto block, int64_t channel) TF_ROI_INLINE_LAMBDA {
        WeightedSum<decltype(block), kAdd>(terms, count, layout, channel, result, stream);
      });
}

// The same bits, from whole pixels.
template <typename T, typename Result>
TF_ROI_INLINE void SumInMixer(const Term<T>* terms, int count, Plane<const T> layout,
                              Mixer<T> mixer, Result* result, bool stream) {
  for (const Term<T>* term = terms; term < terms + count; ++term) {
    for (const auto& row : term->rows) {
      const T* line = term->source + row.index * layout.width * layout.channels;
      for (const auto& column : term->columns) {
        mixer.Add(line + column.index * layout.channels, row.weight * column.weight);
      }
    }
  }
  mixer.Finish(result, stream);
}

template <typename T>
void StoreCrop(const Resampling<T>& resampling, Plane<T> result, bool stream) {
  const auto [source, rows, columns] = resampling;
  for (int y = 0; y < rows.lines; ++y) {
    for (int x = 0; x < columns.lines; ++x) {
      const Term<T> term{source.data, rows[y], columns[x]};
      SumInBlocks<false>(&term, 1, source, result.At(y, x), stream);
    }
  }
}

template <typename T, typename Real = RealFor<T>>
void StoreByColumns(const Resampling<T>& resampling, Plane<T> result, Real* scratch, bool stream) {
  constexpr int kKept = ResampleLoops<T>::kScratchPixels - 1;  // The last holds a bin's sum.
  static_assert(kKept > kMixedAtOnce);
  const auto [source, rows, columns] = resampling;
  const int64_t pitch = ResampleLoops<T>::ScratchPitch(source.channels);
  for (int y = 0; y < rows.lines; ++y) {
    // Only the last two columns can be needed again, and the oldest makes room for a new one.
    struct Kept {
      int column;
      int slot;
    } last{-1, kKept - 1}, before_last{-1, 0};
    for (int x = 0; x < columns.lines; ++x) {
      Mixer<Real> bin(source.channels, scratch + kKept * pitch);
      for (const Tap<Real>& column : columns[x]) {
        int slot = column.index == last.column ? last.slot : before_last.slot;
        if (column.index != last.column && column.index != before_last.column) {
          slot = last.slot + 1 == kKept ? 0 : last.slot + 1;
          before_last = last, last = {column.index, slot};
          if (bin.is_full()) bin.Flush();
          Mixer<T> sum(source.channels, scratch + slot * pitch);
          for (const Tap<Real>& row : rows[y])
            sum.Add(source.At(row.index, column.index), row.weight);
          sum.Finish(scratch + slot * pitch, false);
        }
        bin.Add(scratch + slot * pitch, column.weight);
      }
      bin.Finish(result.At(y, x), stream);
    }
  }
}

template <bool kMixes, typename T>
void AddPatch(const Patch<T>& patch, Plane<RealFor<T>> tile) {
  const auto [source, rows, columns] = patch.resampling;
  const auto sums = tile.From(patch.top, patch.left);
  for (int y = 0; y < rows.lines; ++y) {
    for (int x = 0; x < columns.lines && !rows[y].empty(); ++x) {
      if (columns[x].empty()) continue;
      const Term<T> term{source.data, rows[y], columns[x]};
      if constexpr (kMixes) {
        SumInMixer(&term, 1, source, {source.channels, sums.At(y, x), true}, sums.At(y, x), false);
      } else {
        SumInBlocks<true>(&term, 1, source, sums.At(y, x), false);
      }
    }
  }
}

// Without a branch, which would be mispredicted.
template <typename Real>
TF_ROI_INLINE bool Covers(const TapMatrix<Real>& matrix, int line) {
  return static_cast<unsigned>(line) < static_cast<unsigned>(matrix.lines);
}

template <typename T>
void StoreSum(const Patch<T>* patches, int count, int height, int width, Plane<T> tile,
              RealFor<T>* scratch, bool stream) {
  const Plane<const T> layout{nullptr, count ? patches->resampling.source.width : 0, tile.channels};
  for (int y = 0; y < height; ++y) {
    const Patch<T>* on_row[kMaxPatches];
    int row_count = 0;
    for (const Patch<T>* patch = patches; patch < patches + count; ++patch) {
      on_row[row_count] = patch;
      row_count += Covers(patch->resampling.rows, y - patch->top);
    }
    for (int x = 0; x < width; ++x) {
      const Patch<T>* on_pixel[kMaxPatches];
      int pixel_count = 0;
      for (int i = 0; i < row_count; ++i) {
        on_pixel[pixel_count] = on_row[i];
        pixel_count += Covers(on_row[i]->resampling.columns, x - on_row[i]->left);
      }
      Term<T> terms[kMaxPatches];
      for (int i = 0; i < pixel_count; ++i) {
        const auto& [resampling, top, left] = *on_pixel[i];
        terms[i] = {resampling.source.data, resampling.rows[y - top], resampling.columns[x - left]};
      }
      if (scratch) {
        SumInMixer(terms, pixel_count, layout, {layout.channels, scratch}, tile.At(y, x), stream);
      } else {
        SumInBlocks<false>(terms, pixel_count, layout, tile.At(y, x), stream);
      }
    }
  }
}

}  // namespace

template <typename T>
template <Isa>
ResampleLoops<T> ResampleLoops<T>::For() {
  return {StoreCrop<T>,      StoreByColumns<T>, AddPatch<false, T>,
          AddPatch<true, T>, StoreSum<T>,       kFullLanes<T> * kSumVectors};
}

TF_ROI_INSTANTIATE_LOOPS(ResampleLoops);

}  // namespace tf_roi::cpu
