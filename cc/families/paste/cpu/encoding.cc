// Masks lie in rows, and COCO counts down columns. So the places where a pixel differs from the one
// above it are found row by row, and only those are sorted by column.
#include "cc/families/paste/encoding.h"

#include <cstring>
#include <numeric>

#include "cc/core/run_lengths.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/paste/cpu/paster.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

// One thread's work.
class Encoder {
 public:
  Encoder(int height, int width) : height_(height), width_(width) {}

  // Only the `window` has set pixels. `row_at(y)` gives a row of it, which must last one more call.
  template <typename Rows>
  std::string Encode(Rectangle window, Rows&& row_at) {
    const int count = window.columns.size();
    changes_.clear();
    clear_row_.resize(count);
    const uint8_t* above = clear_row_.data();
    for (int y = window.rows.begin; y <= window.rows.end; ++y) {
      const uint8_t* row = y < window.rows.end ? row_at(y) : clear_row_.data();
      FindChanges(above, row, count, y);
      above = row;
    }
    SortIntoBounds(window.columns);
    return run_lengths::Write(bounds_, int64_t{height_} * width_);
  }

 private:
  struct Change {
    int column;  // Of the window.
    int y;
  };

  void FindChanges(const uint8_t* above, const uint8_t* row, int count, int y) {
    const auto compare = [&](int x) {
      if ((above[x] != 0) != (row[x] != 0)) changes_.push_back({x, y});
    };
    if (count == 0 || std::memcmp(above, row, count) == 0) return;
    int x = 0;
    for (uint64_t words[2]; x + 8 <= count; x += 8) {
      std::memcpy(words, above + x, 8);
      std::memcpy(words + 1, row + x, 8);
      for (uint64_t bits = words[0] ^ words[1]; bits;) {
        const int byte = __builtin_ctzll(bits) / 8;
        compare(x + byte);
        bits &= ~(uint64_t{0xff} << 8 * byte);
      }
    }
    for (; x < count; ++x) compare(x);
  }

  void SortIntoBounds(Range columns) {
    starts_.assign(columns.size() + 1, 0);
    for (const Change& change : changes_) ++starts_[change.column + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    bounds_.resize(changes_.size());
    for (const Change& change : changes_) {
      bounds_[starts_[change.column]++] =
          int64_t{columns.begin + change.column} * height_ + change.y;
    }
    // A run that reaches the bottom goes on, if the next column's top is set.
    size_t kept = 0;
    for (const int64_t bound : bounds_) {
      if (kept > 0 && bounds_[kept - 1] == bound) {
        --kept;
      } else {
        bounds_[kept++] = bound;
      }
    }
    bounds_.resize(kept);
  }

  const int height_, width_;
  std::vector<uint8_t> clear_row_;
  std::vector<Change> changes_;
  std::vector<int64_t> starts_;
  RunBounds bounds_;
};

void WriteTexts(const std::vector<std::string>& found, const MaskTexts& texts) {
  int64_t used = 0;
  for (size_t mask = 0; mask < found.size(); ++mask) {
    texts.lengths[mask] = found[mask].size();
    const int64_t fits = Min(texts.lengths[mask], texts.capacity - used);
    std::copy_n(found[mask].begin(), fits, texts.text + used);
    used += fits;
  }
  std::fill(texts.text + used, texts.text + texts.capacity, 0);
}

template <typename Real>
Status EncodePasted(const EncodeMasksProblem& problem, const ThreadPool& pool) {
  constexpr double kPixelsOfUsualBox = 1e4;
  const PasteProblem& paste = problem.paste;
  TF_ROI_RETURN_IF_ERROR(CheckBoxes<Real>(paste));
  const int64_t count = paste.count();
  std::vector<std::string> found(count);
  RunWorkers(pool, pool.WorkersFor(count * kPixelsOfUsualBox), count, [&](TaskQueue& queue) {
    Paster<Real> paster(paste);
    Encoder encoder(paste.image_height, paste.image_width);
    std::vector<uint8_t> rows[2];
    for (int64_t mask; queue.Pop(&mask);) {
      const Rectangle window = paster.Start(mask);
      for (std::vector<uint8_t>& row : rows) row.resize(window.columns.size());
      found[mask] = encoder.Encode(window, [&](int y) {
        paster.WriteRow(y, rows[y % 2].data());
        return rows[y % 2].data();
      });
    }
  });
  WriteTexts(found, problem.texts);
  return {};
}

Status RunMasks(Pass, const EncodeMasksProblem& problem, const ThreadPool& pool) {
  return (problem.paste.is_float64 ? EncodePasted<double> : EncodePasted<float>)(problem, pool);
}

Status RunBitmaps(Pass, const EncodeBitmapsProblem& problem, const ThreadPool& pool) {
  const int64_t height = problem.height, width = problem.width;
  const Rectangle whole{{0, problem.height}, {0, problem.width}};
  std::vector<std::string> found(problem.count);
  ParallelRuns(pool, problem.count, height * width / 4.0, [&](int64_t mask, int64_t end) {
    for (Encoder encoder(problem.height, problem.width); mask < end; ++mask) {
      found[mask] = encoder.Encode(
          whole, [&](int y) { return problem.bitmaps + (mask * height + y) * width; });
    }
  });
  WriteTexts(found, problem.texts);
  return {};
}

const bool registered = RegisterKernel(RunMasks) && RegisterKernel(RunBitmaps);

}  // namespace
}  // namespace tf_roi::cpu
