// Runs CUDA kernels on the CPU, with a fibre for each thread of a block. Blocks run one at a time.
//
// ThreadSanitizer is told only of the order that barriers give, so it finds races within a block.
// It cannot find races between blocks.
//
// With TF_ROI_BLOCK_PROCESSES set, that many blocks run side by side, which tests blocks that wait
// for each other. The caller must then give the kernels memory that is shared between processes.
#ifndef TF_ROI_CC_TESTING_EMULATOR_H_
#define TF_ROI_CC_TESTING_EMULATOR_H_

#include <cstddef>
#include <functional>

namespace tf_roi::emulator {

struct Index {
  unsigned x;
};

// Of the thread that is running.
extern Index thread_index, block_index, block_size, grid_size;

int CountMultiprocessors();

void Fill(const void* stream, void* data, int byte, size_t bytes);

// `address` is the kernel's own. If TF_ROI_LAUNCH_LOG names a file, the first launch of each kernel
// adds a line with its offset in the library.
void RunGrid(const void* stream, unsigned blocks, unsigned threads, const void* address,
             const std::function<void()>& kernel);

// These end the process unless every thread of the block, or of the warp, makes the same call. The
// environment variable TF_ROI_SKIP_BARRIER, set to "file:line", removes one barrier.
void Barrier(const char* place);
bool BarrierOr(const char* place, bool vote);
unsigned Ballot(bool vote);
unsigned Shuffle(unsigned value, unsigned from_lane);

void Fence();

}  // namespace tf_roi::emulator

#endif  // TF_ROI_CC_TESTING_EMULATOR_H_
