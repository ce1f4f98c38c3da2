// Soft suppression, with a block for each image. Each turn keeps the best candidate, and lowers
// the scores of those that it overlaps.
//
// Scores only fall. So the sorted candidates are let in a block's worth at a time, and only when
// the next one could be the best. Most are never read.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_SOFT_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_SOFT_H_

#include "cc/cuda/runtime/table.h"
#include "cc/families/suppression/cuda/selection.h"

namespace tf_roi::cuda {

constexpr int kSoftThreads = 512;

template <typename Figure>
struct SoftWorkspace {
  Figures<Figure> figures;
  Labelled<Figure>* kept;  // `most_kept` for each image.
  int most_kept;
  Decay<RealOf<Figure>> decay;
};

// A thread owns the places of the sorted list that equal its number, modulo the block's size.
template <typename Figure>
class SoftBlock {
 public:
  using Real = RealOf<Figure>;
  static constexpr int kWarps = kSoftThreads / kWarp;

  struct Shared {
    Candidate<Real> best_of_warp[2][kWarps];  // Two take turns, which saves a barrier.
  };

  TF_ROI_DEVICE SoftBlock(const SuppressionProblem& problem, const Ranking<Real>& ranking,
                          const SoftWorkspace<Figure>& workspace, Shared& shared, int64_t image)
      : problem_(problem),
        workspace_(workspace),
        shared_(shared),
        image_(problem, image),
        list_(ranking.Sorted(image)),
        states_(reinterpret_cast<State*>(ranking.Spare(image))),
        size_(problem.max_per_class > 0 ? Min(ranking.counts[image], problem.max_candidates) : 0),
        threshold_(image_.score_threshold()),
        kept_(workspace.kept + image * workspace.most_kept) {}

  TF_ROI_DEVICE void Run() {
    int count = 0;
    for (Candidate<Real> next = Next(); count < workspace_.most_kept; ++count) {
      Candidate<Real> winner = BestOfBlock();
      for (; next < winner; next = Next()) {
        LetIn(count);
        winner = BestOfBlock();
      }
      if (winner.index == None().index) break;
      const Labelled<Figure> last = Read(winner.index);
      if (winner.index == best_.index) {
        kept_[count] = last;
        image_.WriteDetection(count, winner.index, states_[best_place_].score);
        states_[best_place_].score = static_cast<Real>(NAN);
      }
      FadeAll(last);
    }
    Finish(problem_, image_, count);
  }

 private:
  struct alignas(Candidate<Real>) State {
    Real score;  // NaN once it is out.
    int kept_of_label;
  };
  static_assert(sizeof(State) == sizeof(Candidate<Real>), "They lie in the ranking's spare list.");

  static TF_ROI_DEVICE Candidate<Real> None() { return {~0u, ScoreKey<Real>(-1)}; }
  TF_ROI_DEVICE Candidate<Real> Next() const { return entered_ < size_ ? list_[entered_] : None(); }

  TF_ROI_DEVICE Labelled<Figure> Read(uint32_t index) const {
    return {image_.Mend(workspace_.figures.At(image_.NumbersOf(index))), image_.LabelOf(index)};
  }

  TF_ROI_DEVICE void Offer(unsigned place, uint32_t index, Real score) {
    const Candidate<Real> candidate{index, KeyOf(score)};
    if (score == score && candidate < best_) best_ = candidate, best_place_ = place;
  }

  TF_ROI_DEVICE Candidate<Real> BestOfBlock() {
    const auto better = [](Candidate<Real> a, Candidate<Real> b) { return Min(a, b); };
    const Candidate<Real> of_warp = OverLanes(best_, better);
    Candidate<Real>* of_warps = shared_.best_of_warp[turn_ ^= 1];
    if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = of_warp;
    __syncthreads();
    return OverLanes<kWarps>(of_warps[threadIdx.x % kWarps], better);
  }

  // What a kept rival does to a candidate.
  TF_ROI_DEVICE State Fade(State state, const Labelled<Figure>& own,
                           const Labelled<Figure>& kept) const {
    const int of_label = state.kept_of_label + (kept.label == own.label);
    const Real overlap =
        Meet(own.box, kept.box) ? IntersectionOver(problem_.divisor, own.box, kept.box) : 0;
    const Real score = workspace_.decay(state.score, overlap);
    const bool stays = of_label < problem_.max_per_class && Passes(score, threshold_);
    return {stays ? score : static_cast<Real>(NAN), of_label};
  }

  // Calls `visit(i)` in order, for each i below `count` that `is_chosen`. Few are, so 32 are tested
  // at a time, and then the lanes visit theirs side by side.
  template <typename Test, typename Visit>
  static TF_ROI_DEVICE void ForEachChosen(int count, Test&& is_chosen, Visit&& visit) {
    for (int first = 0; first < count; first += kWarp) {
      unsigned chosen = 0;
      TF_ROI_UNROLL_BY(2)
      for (int i = 0; i < Min(count - first, kWarp); ++i) {
        if (is_chosen(first + i)) chosen |= 1u << i;
      }
      while (chosen) visit(first + PopLowestBit(&chosen));
    }
  }

  // The newcomers first meet the `count` boxes that have been kept.
  TF_ROI_DEVICE void LetIn(int count) {
    const unsigned place = entered_ + threadIdx.x;
    entered_ += kSoftThreads;
    if (place >= size_) return;
    const uint32_t index = list_[place].index;
    const Labelled<Figure> own = Read(index);
    State state{image_.scores()[index], 0};
    ForEachChosen(
        count, [&](int i) { return image_.AreRivals(own.label, kept_[i].label); },
        [&](int i) { state = Fade(state, own, kept_[i]); });
    states_[place] = state;
    Offer(place, index, state.score);
  }

  TF_ROI_DEVICE void FadeAll(const Labelled<Figure>& last) {
    const auto place_of = [](unsigned i) { return i * kSoftThreads + threadIdx.x; };
    const unsigned end = Min(entered_, size_);
    best_ = None();
    ForEachChosen((end + kSoftThreads - 1 - threadIdx.x) / kSoftThreads,
                  [&](int i) {
                    const uint32_t index = list_[place_of(i)].index;
                    const Real score = states_[place_of(i)].score;
                    const bool is_rival = image_.AreRivals(image_.LabelOf(index), last.label);
                    if (!is_rival) Offer(place_of(i), index, score);
                    return is_rival && score == score;
                  },
                  [&](int i) {
                    const uint32_t index = list_[place_of(i)].index;
                    const State state = Fade(states_[place_of(i)], Read(index), last);
                    states_[place_of(i)] = state;
                    Offer(place_of(i), index, state.score);
                  });
  }

  const SuppressionProblem& problem_;
  const SoftWorkspace<Figure>& workspace_;
  Shared& shared_;
  const SuppressionImage<Real> image_;
  const Candidate<Real>* const list_;
  State* const states_;
  const unsigned size_;
  const Real threshold_;
  Labelled<Figure>* const kept_;

  unsigned entered_ = 0;           // The places before this one have been let in.
  Candidate<Real> best_ = None();  // Of the thread's own.
  unsigned best_place_ = 0;
  int turn_ = 0;
};

template <typename Figure>
__global__ void __launch_bounds__(kSoftThreads, 1)
    SoftKernel(const __grid_constant__ SuppressionProblem problem, Ranking<RealOf<Figure>> ranking,
               const __grid_constant__ SoftWorkspace<Figure> workspace) {
  __shared__ typename SoftBlock<Figure>::Shared shared;
  SoftBlock<Figure>(problem, ranking, workspace, shared, blockIdx.x).Run();
}

template <typename Figure>
Status SuppressSoft(const SuppressionProblem& problem, const Ranking<RealOf<Figure>>& ranking,
                    const Context& context) {
  const PaddedBoxes& boxes = problem.boxes;
  SoftWorkspace<Figure> workspace{{},
                                  nullptr,
                                  Min(problem.max_detections, ranking.capacity),
                                  Decay<RealOf<Figure>>(problem.soft_sigma)};
  const int64_t of_row = problem.has_box_for_each_class ? problem.classes : 1;
  TF_ROI_RETURN_IF_ERROR(workspace.figures.Open(context, problem.format, boxes.coordinates,
                                                boxes.images * boxes.rows * of_row));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, boxes.images * workspace.most_kept, &workspace.kept));
  return Launch(context, SoftKernel<Figure>, boxes.images, kSoftThreads, problem, ranking,
                workspace);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_SOFT_H_
