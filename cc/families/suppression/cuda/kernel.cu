// One block takes one image through its sorted candidates.
#include "cc/families/suppression/cuda/ranking.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// A block's figures must fit in shared memory.
template <typename Figure>
constexpr int kThreadsFor = sizeof(Figure) > 40 ? 256 : 512;

template <typename Figure>
struct alignas(16) Labelled {
  Figure box;
  int64_t label;
};

// What the kept boxes that a candidate has met mean for it.
template <typename Figure>
struct Contender : Labelled<Figure> {
  bool is_alive;
  int kept_of_label;

  // Returns its IoU with a box that can suppress it, else 0.
  TF_ROI_DEVICE RealOf<Figure> Face(const SuppressionProblem& problem,
                                    const Labelled<Figure>& kept) {
    const bool shares_label = kept.label == this->label;
    kept_of_label += shares_label;
    is_alive &= kept_of_label < problem.max_per_class;
    const bool is_rival = (shares_label | problem.across_classes) & Meet(this->box, kept.box);
    return is_rival ? Iou(this->box, kept.box) : 0;
  }
};

template <typename Figure, typename Real>
TF_ROI_DEVICE Contender<Figure> Enter(const SuppressionProblem& problem,
                                      const SuppressionImage<Real>& image, uint32_t index) {
  return {
      {image.template BoxOf<Figure>(index), image.LabelOf(index)}, problem.max_per_class > 0, 0};
}

template <typename Real>
TF_ROI_DEVICE void Finish(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
                          int count) {
  for (int slot = count + threadIdx.x; slot < problem.max_detections; slot += blockDim.x) {
    image.WritePadding(slot);
  }
  if (threadIdx.x == 0) image.WriteCount(count);
}

// Each thread takes a candidate, and all face the boxes kept so far at once. Then the warps take
// turns: one settles its own candidates in order, and the later ones face what it has kept.
template <typename Figure, typename Real>
__global__ void __launch_bounds__(kThreadsFor<Figure>, 1)
    HardKernel(const __grid_constant__ SuppressionProblem problem, Ranking<Real> ranking,
               Labelled<Figure>* all_kept, int most_kept) {
  constexpr int kThreads = kThreadsFor<Figure>, kWarps = kThreads / kWarp;
  __shared__ Labelled<Figure> entered[kThreads];
  __shared__ int count_after[kWarps];
  const SuppressionImage<Real> image(problem, blockIdx.x);
  const Candidate<Real>* list = ranking.List(blockIdx.x, ranking.Rounds(blockIdx.x));
  const int size = Min(ranking.counts[blockIdx.x], problem.max_candidates);
  const int own_warp = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  const Real threshold = image.iou_threshold();
  Labelled<Figure>* kept = all_kept + int64_t{blockIdx.x} * most_kept;
  int count = 0;
  for (int64_t first = 0; first < size && count < most_kept; first += kThreads) {
    const bool exists = first + threadIdx.x < size;
    const uint32_t index = exists ? list[first + threadIdx.x].index : 0;
    Contender<Figure> own = exists ? Enter<Figure>(problem, image, index) : Contender<Figure>{};
    entered[threadIdx.x] = own;
    __syncthreads();
    const auto face = [&](const Labelled<Figure>& other) {
      if (own.Face(problem, other) > threshold) own.is_alive = false;
    };
    for (int warp = 0, faced = 0; warp < kWarps && first + warp * kWarp < size; ++warp) {
      for (; own.is_alive && faced < count; ++faced) face(kept[faced]);
      if (warp == own_warp) {
        int slot = -1;
        for (unsigned alive; count < most_kept && (alive = __ballot_sync(kWholeWarp, own.is_alive));
             ++count) {
          const int winner = __ffs(alive) - 1;
          if (lane == winner) slot = count, own.is_alive = false;
          if (own.is_alive) face(entered[warp * kWarp + winner]);
        }
        if (slot >= 0) {
          kept[slot] = own;
          image.WriteDetection(slot, index, image.scores()[index]);
        }
        if (lane == 0) count_after[warp] = count;
      }
      __syncthreads();
      count = count_after[warp];
    }
  }
  Finish(problem, image, count);
}

template <typename Real>
struct Fading {
  Real score;  // NaN once it is out.
  int kept_of_label;
};

// Each turn keeps the best candidate, and lowers the scores of all that it overlaps.
template <typename Figure, typename Real>
__global__ void __launch_bounds__(kThreadsFor<Figure>, 1)
    SoftKernel(const __grid_constant__ SuppressionProblem problem, Ranking<Real> ranking) {
  constexpr int kThreads = kThreadsFor<Figure>, kWarps = kThreads / kWarp;
  static_assert(sizeof(Fading<Real>) == sizeof(Candidate<Real>));
  __shared__ Candidate<Real> best_of_thread[kThreads], best_of_warp[kWarps];
  const Candidate<Real> none{~0u, ScoreKey<Real>(-1)};
  const SuppressionImage<Real> image(problem, blockIdx.x);
  const int rounds = ranking.Rounds(blockIdx.x);
  const Candidate<Real>* list = ranking.List(blockIdx.x, rounds);
  auto* states = reinterpret_cast<Fading<Real>*>(ranking.List(blockIdx.x, rounds + 1));
  const int size = Min(ranking.counts[blockIdx.x], problem.max_candidates);
  Labelled<Figure> last{};
  int count = 0;
  for (; count < problem.max_detections && problem.max_per_class > 0; ++count) {
    Candidate<Real> best = none;
    int64_t best_place = 0;
    for (int64_t at = threadIdx.x; at < size; at += kThreads) {
      const uint32_t index = list[at].index;
      Fading<Real> state = count == 0 ? Fading<Real>{image.scores()[index], 0} : states[at];
      if (state.score != state.score) continue;
      if (count > 0) {
        Contender<Figure> own = Enter<Figure>(problem, image, index);
        own.kept_of_label = state.kept_of_label;
        const Real score = Decay(state.score, own.Face(problem, last), problem.soft_sigma);
        const bool stays = own.is_alive && Passes(score, image.score_threshold());
        state = {stays ? score : static_cast<Real>(NAN), own.kept_of_label};
      }
      states[at] = state;
      const Candidate<Real> now{index, KeyOf(state.score)};
      if (state.score == state.score && now < best) best = now, best_place = at;
    }
    best_of_thread[threadIdx.x] = best;
    __syncthreads();
    Candidate<Real> winner = none;
    if (threadIdx.x < kWarps) {
      for (int i = threadIdx.x; i < kThreads; i += kWarps) winner = Min(winner, best_of_thread[i]);
      best_of_warp[threadIdx.x] = winner;
    }
    __syncthreads();
    for (int i = 0; i < kWarps; ++i) winner = Min(winner, best_of_warp[i]);
    if (winner.index == none.index) break;
    if (winner.index == best.index) {
      image.WriteDetection(count, best.index, states[best_place].score);
      states[best_place].score = static_cast<Real>(NAN);
    }
    last = Enter<Figure>(problem, image, winner.index);
  }
  Finish(problem, image, count);
}

template <typename Figure, typename Real = RealOf<Figure>>
Status Suppress(const SuppressionProblem& problem, const Context& context) {
  constexpr int kThreads = kThreadsFor<Figure>;
  const int64_t images = problem.boxes.images;
  if (images == 0) return {};
  Ranking<Real> ranking;
  TF_ROI_RETURN_IF_ERROR(Rank<Figure>(problem, context, &ranking));
  if (problem.soft_sigma > 0)
    return Launch(context, SoftKernel<Figure, Real>, images, kThreads, problem, ranking);
  const int most_kept = Min(problem.max_detections, ranking.capacity);
  Labelled<Figure>* kept;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, images * most_kept, &kept));
  return Launch(context, HardKernel<Figure, Real>, images, kThreads, problem, ranking, kept,
                most_kept);
}

Status Run(Pass, const SuppressionProblem& problem, const Context& context) {
  return DispatchFigure(problem.is_float64, problem.format,
                        [&](auto figure) { return Suppress<decltype(figure)>(problem, context); });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
