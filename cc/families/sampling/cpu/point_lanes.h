// Moves numbers between memory, where each point has its own side by side, and vectors with a point
// in each lane. The rules of simd.h apply.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_POINT_LANES_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_POINT_LANES_H_

#include "cc/cpu/simd/lanes.h"
#include "cc/cpu/simd/square.h"

namespace tf_roi::cpu {
namespace {

// A vector is filled by a load for each lane, so wider ones would save little.
constexpr int kLanes = Min(kFullLanes<float>, 8);
using Floats = Vector<float, kLanes>;
using Indices = Vector<int32_t, kLanes>;
using Quad = Vector<float, 4>;
using Pair = Vector<float, 2>;

TF_ROI_INLINE bool AreAll(Indices conditions) {
#ifdef __AVX2__
  return _mm256_movemask_ps(BitCast<__m256>(conditions)) == 0xff;
#else
  return LaneBits(conditions) == 0xf;
#endif
}

// Picks from four lanes of `a` followed by the same four of `b`, in each group of four. Unlike one
// that leaves the groups, such a shuffle is a single cheap instruction.
template <int k0, int k1, int k2, int k3>
TF_ROI_INLINE Floats InQuads(Floats a, Floats b) {
#ifdef __AVX2__
  constexpr auto at = [](int pick) { return pick / 4 * kLanes + pick % 4; };
  return Shuffle<at(k0), at(k1), at(k2), at(k3), at(k0) + 4, at(k1) + 4, at(k2) + 4, at(k3) + 4>(a,
                                                                                                 b);
#else
  return Shuffle<k0, k1, k2, k3>(a, b);
#endif
}

// These two take each group of four lanes on its own. This one pairs the lanes of two vectors.
TF_ROI_INLINE void InterleaveQuads(Floats* rows) {
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
  const Floats a = rows[0], b = rows[1];
  rows[0] = InterleaveGroups<4, 0>(a, b, kAll), rows[1] = InterleaveGroups<4, 1>(a, b, kAll);
}

TF_ROI_INLINE void TransposeQuads(Floats* rows) {
  InterleaveQuads(rows), InterleaveQuads(rows + 2);
  const Floats a = rows[0], b = rows[2], c = rows[1], d = rows[3];
  rows[0] = InQuads<0, 1, 4, 5>(a, b), rows[1] = InQuads<2, 3, 6, 7>(a, b);
  rows[2] = InQuads<0, 1, 4, 5>(c, d), rows[3] = InQuads<2, 3, 6, 7>(c, d);
}

// `quad(lane)` gives the group of four lanes from that one on.
template <typename MakeQuad>
TF_ROI_INLINE Floats JoinQuads(MakeQuad&& quad) {
#ifdef __AVX2__
  return _mm256_set_m128(quad(4), quad(0));
#else
  return quad(0);
#endif
}

// The reverse: calls `visit(lane, the group from that one on)`.
template <typename Visit>
TF_ROI_INLINE void SplitQuads(Floats floats, Visit&& visit) {
#ifdef __AVX2__
  visit(0, _mm256_castps256_ps128(floats)), visit(4, _mm256_extractf128_ps(floats, 1));
#else
  visit(0, floats);
#endif
}

// A vector for each of the numbers that a point has.
template <int kCount>
struct Numbers {
  Floats of[kCount];

  // `address(lane)` is where that point's numbers start. Their count is even.
  template <typename Address>
  static TF_ROI_INLINE Numbers Gather(Address&& address) {
    Numbers numbers;
    if constexpr (kCount == 2) {
      const auto pairs = [&](int first) TF_ROI_INLINE_LAMBDA {
        return JoinQuads([&](int lane) TF_ROI_INLINE_LAMBDA {
          return BitCast<Quad>(Vector<double, 2>{LoadBits<double>(address(lane + first)),
                                                 LoadBits<double>(address(lane + first + 1))});
        });
      };
      const Floats a = pairs(0), b = pairs(2);
      numbers = {{InQuads<0, 2, 4, 6>(a, b), InQuads<1, 3, 5, 7>(a, b)}};
    } else {
      // The last four may overlap those before them.
      TF_ROI_UNROLL
      for (int end = 4; end < kCount + 4; end += 4) {
        const int first = Min(end, kCount) - 4;
        Floats square[4];
        TF_ROI_UNROLL
        for (int i = 0; i < 4; ++i) {
          square[i] = JoinQuads([&](int lane) TF_ROI_INLINE_LAMBDA {
            return LoadBits<Quad>(address(lane + i) + first);
          });
        }
        TransposeQuads(square);
        TF_ROI_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (first + i >= end - 4) numbers.of[first + i] = square[i];
        }
      }
    }
    return numbers;
  }

  // These two take consecutive points, with up to four numbers each.
  static TF_ROI_INLINE Numbers Read(const float* from) {
    Floats in[kCount];
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      in[i] = JoinQuads([&](int lane) TF_ROI_INLINE_LAMBDA {
        return LoadBits<Quad>(from + lane * kCount + 4 * i);
      });
    }
    if constexpr (kCount == 1) {
      return {{LoadBits<Floats>(from)}};
    } else if constexpr (kCount == 2) {
      return {{InQuads<0, 2, 4, 6>(in[0], in[1]), InQuads<1, 3, 5, 7>(in[0], in[1])}};
    } else if constexpr (kCount == 3) {
      const Floats early = InQuads<1, 2, 4, 5>(in[0], in[1]);
      const Floats late = InQuads<2, 3, 5, 6>(in[1], in[2]);
      return {{InQuads<0, 3, 4, 6>(in[0], late), InQuads<0, 2, 5, 7>(early, late),
               InQuads<1, 3, 4, 7>(early, in[2])}};
    } else {
      TransposeQuads(in);
      return {{in[0], in[1], in[2], in[3]}};
    }
  }

  TF_ROI_INLINE void Write(float* to) const {
    if constexpr (kCount == 1) return StoreBits(of[0], to);
    Floats out[kCount] = {};
    if constexpr (kCount == 2) {
      out[0] = of[0], out[1] = of[1];
      InterleaveQuads(out);
    } else if constexpr (kCount == 3) {
      const Floats ab = InQuads<0, 2, 4, 6>(of[0], of[1]), bc = InQuads<1, 3, 5, 7>(of[1], of[2]);
      const Floats ca = InQuads<0, 2, 5, 7>(of[2], of[0]);
      out[0] = InQuads<0, 2, 4, 6>(ab, ca), out[1] = InQuads<0, 2, 5, 7>(bc, ab);
      out[2] = InQuads<1, 3, 5, 7>(ca, bc);
    } else if constexpr (kCount == 4) {
      out[0] = of[0], out[1] = of[1], out[2] = of[2], out[3] = of[3];
      TransposeQuads(out);
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      SplitQuads(out[i], [&](int lane, Quad quad)
                             TF_ROI_INLINE_LAMBDA { StoreBits(quad, to + lane * kCount + 4 * i); });
    }
  }
};

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_POINT_LANES_H_
