// Hard suppression, with many blocks for an image. Its sorted candidates are cut into chunks.
//
// A block takes the next chunk, and notes in bit masks which of its candidates would suppress
// which. Then it compares them with the kept boxes, as the blocks of earlier chunks publish those.
// All of that runs side by side. Only the last step waits for its turn: once every earlier chunk is
// settled, the masks say which of this chunk's candidates are kept. A chunk that has no candidate
// left says so at once, and needs no turn.
//
// Chunks are handed out by a counter, and not by a block's index. So a block only ever waits for
// blocks that are already running, however few the GPU has room for.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_HARD_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_HARD_H_

#include "cc/families/suppression/cuda/groups.h"
#include "cc/families/suppression/cuda/selection.h"

namespace tf_roi::cuda {

constexpr int kChunk = 256;

// Larger figures need more registers than the most threads would leave them.
template <typename Figure>
constexpr int kHardThreads = std::is_same_v<Figure, Box<float>> ? 1024 : 512;

// An image without candidates has one too, which writes its padding.
TF_ROI_INLINE int CountChunks(int candidates) {
  return candidates > 0 ? (candidates - 1) / kChunk + 1 : 1;
}

struct Settled {
  int chunks;
  int kept;
};

// Of one image. It starts as zeros.
struct Progress {
  uint64_t settled;  // A Settled, in one word so that both numbers arrive together.
  int chunks_taken;

  // Whoever reads it also sees all that this block wrote before its last barrier.
  TF_ROI_DEVICE void Publish(Settled now) {
    __threadfence();
    *static_cast<volatile uint64_t*>(&settled) = uint64_t{1} * now.chunks << 32 | now.kept;
  }

  TF_ROI_DEVICE Settled Read() const {
    const uint64_t word = *static_cast<const volatile uint64_t*>(&settled);
    return {static_cast<int>(word >> 32), static_cast<int>(word)};
  }
};

template <typename Figure>
struct HardWorkspace {
  Labelled<Figure>* kept;  // `most_kept` for each image.
  Progress* progress;
  volatile bool* is_empty;  // For each chunk that an image may have. They start as false.
  int most_kept;
  int blocks_of_image;
};

template <typename Figure>
class HardBlock {
 public:
  using Real = RealOf<Figure>;
  static constexpr int kWords = kChunk / kWarp;
  // Each candidate has this many threads, which share out the boxes that it is compared with.
  static constexpr int kParts = kHardThreads<Figure> / kChunk;

  struct Shared {
    Labelled<Figure> others[kChunk];  // The chunk's own boxes, and later some kept ones.
    // For each candidate, a bit for each earlier one of the chunk.
    unsigned suppressing[kWords][kChunk];
    unsigned of_label[kWords][kChunk];
    // What the kept boxes of earlier chunks mean for each candidate.
    int kept_of_label[kChunk];
    int is_out[kChunk];
    int left;  // The candidates that are not out.
    unsigned keeps[2][kWords];
    Settled settled;
    int chunk;
  };

  TF_ROI_DEVICE HardBlock(const SuppressionProblem& problem, const Ranking<Real>& ranking,
                          const HardWorkspace<Figure>& workspace, Shared& shared, int64_t image)
      : problem_(problem),
        shared_(shared),
        image_(problem, image),
        list_(ranking.Sorted(image)),
        size_(Min(ranking.counts[image], problem.max_candidates)),
        threshold_(image_.iou_threshold()),
        least_ratio_(problem.divisor == Divisor::kUnion ? Lenient(threshold_) : 0),
        kept_(workspace.kept + image * workspace.most_kept),
        most_kept_(workspace.most_kept),
        progress_(workspace.progress[image]),
        is_empty_(workspace.is_empty + image * CountChunks(ranking.capacity)) {}

  TF_ROI_DEVICE void Run() {
    while (TakeChunk()) {
      Enter();
      if (FaceKeptBoxes()) Settle();
    }
  }

 private:
  // A bit for each of up to 32 boxes.
  struct Relations {
    unsigned suppressing = 0;
    unsigned of_label = 0;
  };

  static TF_ROI_DEVICE int candidate() { return threadIdx.x % kChunk; }
  static TF_ROI_DEVICE int part() { return threadIdx.x / kChunk; }
  TF_ROI_DEVICE int chunks() const { return CountChunks(size_); }

  TF_ROI_DEVICE bool TakeChunk() {
    if (threadIdx.x == 0) {
      const bool is_over = progress_.Read().chunks == chunks();
      shared_.chunk = is_over ? chunks() : atomicAdd(&progress_.chunks_taken, 1);
    }
    __syncthreads();
    chunk_ = shared_.chunk;
    return chunk_ < chunks();
  }

  // An upright pair's IoU takes little more than a close bound would. It is at most the ratio of
  // the areas.
  TF_ROI_DEVICE bool MaySuppress(const Box<Real>& other) const {
    const Box<Real>& own = own_.box;
    if constexpr (kIsRotated<Figure>) {
      const auto [shared, needed] = BoundOverlap(problem_.divisor, threshold_, own, other);
      return shared > needed;
    } else {
      return Meet(own, other) & (other.area > least_ratio_ * own.area) &
             (own.area > least_ratio_ * other.area);
    }
  }

  // Few pairs come near the threshold. They are found first, so that the lanes compute their IoUs
  // at the same time.
  TF_ROI_DEVICE Relations Compare(int first, int count, bool wants_ious) const {
    const Labelled<Figure>* others = shared_.others + first;
    Relations found;
    unsigned rivals = 0;
    TF_ROI_UNROLL_BY(4)
    for (int i = 0; i < count; ++i) {
      if (others[i].label == own_.label) found.of_label |= 1u << i;
      if (MaySuppress(others[i].box)) rivals |= 1u << i;
    }
    if (!problem_.across_classes) rivals &= found.of_label;
    while (rivals && wants_ious) {
      const int i = PopLowestBit(&rivals);
      const Real overlap = IntersectionOver(problem_.divisor, own_.box, others[i].box);
      if (overlap > threshold_) found.suppressing |= 1u << i;
    }
    return found;
  }

  TF_ROI_DEVICE void Enter() {
    const int own = candidate();
    const bool exists = own < size_ - chunk_ * kChunk;
    index_ = exists ? list_[chunk_ * kChunk + own].index : 0;
    own_ = {};
    if (exists) own_ = {image_.template BoxOf<Figure>(index_), image_.LabelOf(index_)};
    if (part() == 0) {
      shared_.others[own] = own_;
      shared_.kept_of_label[own] = 0;
      shared_.is_out[own] = !exists;
    }
    if (threadIdx.x == 0) shared_.left = Min(size_ - chunk_ * kChunk, kChunk);
    __syncthreads();
    for (int word = part(); word < kWords; word += kParts) {
      const Relations found = Compare(word * kWarp, Min(own - word * kWarp, kWarp), true);
      shared_.suppressing[word][own] = found.suppressing;
      shared_.of_label[word][own] = found.of_label;
    }
  }

  // By one thread, until more boxes are kept or the turn has come. Chunks that are known to be
  // empty count as settled. `needed` is how many must be settled before this one, as far as is
  // known.
  TF_ROI_DEVICE Settled Wait(int* needed) const {
    Settled now = progress_.Read();
    for (; now.chunks < *needed && now.kept == faced_; now = progress_.Read()) {
      while (now.chunks < *needed && is_empty_[*needed - 1]) --*needed;
    }
    __threadfence();
    return {now.chunks < *needed ? now.chunks : Max(now.chunks, chunk_), now.kept};
  }

  // With the first `count` of the others, which are kept boxes.
  TF_ROI_DEVICE void Face(int count, bool is_out) {
    const int own = candidate(), end = count * (part() + 1) / kParts;
    for (int first = count * part() / kParts; first < end; first += kWarp) {
      const Relations found = Compare(first, Min(end - first, kWarp), !is_out);
      if (const int more = __popc(found.of_label)) {
        is_out |= atomicAdd(shared_.kept_of_label + own, more) + more >= problem_.max_per_class;
      }
      is_out |= found.suppressing != 0;
    }
    if (is_out && !atomicOr(shared_.is_out + own, 1)) atomicAdd(&shared_.left, -1);
  }

  // Returns true when it is this chunk's turn, and false if it needs none.
  TF_ROI_DEVICE bool FaceKeptBoxes() {
    faced_ = 0;
    for (int needed = chunk_;;) {
      if (threadIdx.x == 0) shared_.settled = Wait(&needed);
      __syncthreads();
      const Settled now = shared_.settled;
      if (now.chunks > chunk_) return false;  // The image has all its detections.
      const int count = Min(now.kept - faced_, kChunk), own = candidate();
      if (part() == 0 && own < count) shared_.others[own] = kept_[faced_ + own];
      const bool is_out = shared_.is_out[own];
      __syncthreads();
      Face(count, is_out);
      faced_ += count;
      __syncthreads();
      // The last chunk always takes its turn, to finish the image.
      if (shared_.left == 0 && chunk_ + 1 < chunks()) {
        if (threadIdx.x == 0) is_empty_[chunk_] = true;
        return false;
      }
      if (now.chunks == chunk_ && faced_ == now.kept) return true;
    }
  }

  // Whether the thread's candidate is kept, if of those before it exactly `keeps` are.
  TF_ROI_DEVICE bool IsKept(const unsigned (&keeps)[kWords]) const {
    const int own = candidate();
    unsigned suppressing = shared_.is_out[own];
    int of_label = shared_.kept_of_label[own];
    TF_ROI_UNROLL
    for (int word = 0; word < kWords; ++word) {
      suppressing |= shared_.suppressing[word][own] & keeps[word];
      of_label += __popc(shared_.of_label[word][own] & keeps[word]);
    }
    return !suppressing && of_label < problem_.max_per_class;
  }

  // All candidates decide at once, again and again. After n turns the first n are right, so only
  // the right answer can stay unchanged. It usually takes a few turns.
  TF_ROI_DEVICE void Settle() {
    const int own = candidate();
    unsigned keeps[kWords] = {};
    bool is_kept = false;
    for (unsigned turn = 0, changes = 1; changes; turn ^= 1) {
      if (part() == 0) {
        is_kept = IsKept(keeps);
        const unsigned word = __ballot_sync(kWholeWarp, is_kept);
        if (own % kWarp == 0) shared_.keeps[turn][own / kWarp] = word;
      }
      __syncthreads();
      changes = 0;
      TF_ROI_UNROLL
      for (int word = 0; word < kWords; ++word) {
        changes |= keeps[word] ^ shared_.keeps[turn][word];
        keeps[word] = shared_.keeps[turn][word];
      }
    }
    int slot = faced_, count = faced_;
    TF_ROI_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const int earlier = Clamp(own - word * kWarp, 0, kWarp);
      slot += __popc(keeps[word] & static_cast<unsigned>((uint64_t{1} << earlier) - 1));
      count += __popc(keeps[word]);
    }
    count = Min(count, most_kept_);
    is_kept &= slot < count;
    if (is_kept) kept_[slot] = own_;
    __syncthreads();
    const int settled = count == most_kept_ ? chunks() : chunk_ + 1;
    if (threadIdx.x == 0) progress_.Publish({settled, count});
    if (is_kept) image_.WriteDetection(slot, index_, image_.scores()[index_]);
    if (settled == chunks()) Finish(problem_, image_, count);
  }

  const SuppressionProblem& problem_;
  Shared& shared_;
  const SuppressionImage<Real> image_;
  const Candidate<Real>* const list_;
  const int size_;
  const Real threshold_;
  const Real least_ratio_;  // Of two areas, for one box to suppress the other.
  Labelled<Figure>* const kept_;
  const int most_kept_;
  Progress& progress_;
  volatile bool* const is_empty_;

  int chunk_;
  uint32_t index_;  // Of the thread's candidate.
  Labelled<Figure> own_;
  int faced_;  // How many of the kept boxes it has been compared with.
};

template <typename Figure>
__global__ void __launch_bounds__(kHardThreads<Figure>, 1)
    HardKernel(const __grid_constant__ SuppressionProblem problem, Ranking<RealOf<Figure>> ranking,
               HardWorkspace<Figure> workspace) {
  __shared__ typename HardBlock<Figure>::Shared shared;
  HardBlock<Figure>(problem, ranking, workspace, shared, blockIdx.x / workspace.blocks_of_image)
      .Run();
}

// What `SuppressHard` needs as zeros.
inline int64_t HardZeroBytes(int64_t images, int capacity) {
  return images * (sizeof(Progress) + CountChunks(capacity));
}

template <typename Figure>
Status SuppressHard(const SuppressionProblem& problem, const Ranking<RealOf<Figure>>& ranking,
                    void* zeros, const Context& context) {
  const int64_t images = problem.boxes.images;
  int multiprocessors;
  TF_ROI_RETURN_IF_ERROR(CountMultiprocessors(&multiprocessors));
  // Blocks that share a multiprocessor would slow the one whose turn it is.
  const int64_t blocks = Min(multiprocessors / images, int64_t{CountChunks(ranking.capacity)});
  Progress* progress = static_cast<Progress*>(zeros);
  HardWorkspace<Figure> workspace{nullptr, progress, reinterpret_cast<bool*>(progress + images),
                                  Min(problem.max_detections, ranking.capacity),
                                  Max(static_cast<int>(blocks), 1)};
  TF_ROI_RETURN_IF_ERROR(Allocate(context, images * workspace.most_kept, &workspace.kept));
  TF_ROI_RETURN_IF_ERROR(Launch(context, HardKernel<Figure>, images * workspace.blocks_of_image,
                                kHardThreads<Figure>, problem, ranking, workspace));
  return problem.merges() ? MergeGroups(problem, workspace.kept, workspace.most_kept, context)
                          : Status{};
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_HARD_H_
