// Lists the pixels of a rotated box's bins. The map is taken as one long row, so that a bin is one
// line of taps.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_TAPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_TAPS_H_

#include <vector>

#include "cc/families/roi_align/cpu/tap_table.h"
#include "cc/families/roi_align/rotated_grid.h"

namespace tf_roi::cpu {

// Reused from box to box, so that it soon stops allocating.
template <typename Real>
class RotatedTaps {
 public:
  // Starts a table of the pixels in `window`. They count from its first, in rows of `width`.
  void Start(const Rectangle& window, int width) {
    const size_t slots =
        Min<int64_t>(int64_t{window.rows.size()} * window.columns.size(), kMostSlots);
    if (slots_.size() < slots) slots_.resize(slots);
    window_ = window, width_ = width;
    table_.Clear();
  }

  void AddEmptyBin() { table_.EndLine(table_.size()); }

  // Samples that share a pixel share a tap. A slot says where that tap may be, and is never
  // cleared.
  void AddBin(const RotatedGrid<Real>& grid, int row, int column) {
    const Rectangle window = window_;
    const int width = width_;
    const int64_t first = table_.size();
    int64_t size = first, room = 0;
    Tap<Real>* taps = nullptr;
    int* const slots = slots_.data();
    grid.ForEachTap(row, column, window, [&](int y, int x, Real weight) TF_ROI_INLINE_LAMBDA {
      if (size >= room) taps = table_.WithRoom(room = size + 64);
      y -= window.rows.begin, x -= window.columns.begin;
      const int pixel = y * width + x;
      int& slot = slots[(y * window.columns.size() + x) & (kMostSlots - 1)];
      taps[size] = {pixel, 0};
      // Selections and not branches, which no predictor could learn.
      int64_t at = size ^ ((slot ^ size) & -int64_t{static_cast<uint64_t>(slot - first) <
                                                    static_cast<uint64_t>(size - first)});
      at = size ^ ((at ^ size) & -int64_t{taps[at].index == pixel});
      taps[at].weight += weight;
      slot = static_cast<int>(at);
      size += at == size;
    });
    table_.EndLine(size);
  }

  // Whether it has about as much as the cache holds.
  bool is_full() const { return table_.size() + table_.matrix().lines >= 1 << 14; }
  TapMatrix<Real> matrix() const { return table_.matrix(); }

 private:
  // More than a tile has pixels. So there no two share a slot, and the sums do not depend on tiles.
  static constexpr int kMostSlots = 1 << 17;

  Rectangle window_{};
  int width_ = 0;
  TapTable<Real> table_;
  std::vector<int> slots_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_TAPS_H_
