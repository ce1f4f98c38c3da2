// Reads one buffer while it writes another, and computes nothing. One core's bandwidth is limited
// by the cache misses that it has in flight, so each thread interleaves several streams.
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

typedef int64_t Line __attribute__((vector_size(64)));
enum Stores { kOrdinary, kStreaming, kMemset };

static inline void Write(Line* to, int stores) {
#ifdef __x86_64__
  if (stores == kStreaming) {
    for (int i = 0; i < 4; ++i) _mm_stream_si128((__m128i*)to + i, _mm_set1_epi32(1));
    return;
  }
#endif
  for (int i = 0; i < 8; ++i) ((int64_t*)to)[i] = i;
}

static int64_t MovePart(const Line* from, int64_t reads, Line* to, int64_t writes, int streams,
                        int stores) {
  if (stores == kMemset) memset(to, 0, writes * sizeof(Line)), writes = 0;
  reads /= streams, writes /= streams;
  const int64_t most = reads > writes ? reads : writes;
  int64_t sum = 0;
  // Both advance in proportion, so that the reading and the writing end together.
  for (int64_t read = 0, written = 0, read_credit = 0, write_credit = 0;
       read < reads || written < writes;) {
    for (read_credit += reads; read_credit >= most; read_credit -= most, ++read) {
      for (int i = 0; i < streams; ++i) sum += from[i * reads + read][0];
    }
    for (write_credit += writes; write_credit >= most; write_credit -= most, ++written) {
      for (int i = 0; i < streams; ++i) Write(to + i * writes + written, stores);
    }
  }
  return sum;
}

// Sizes are in cache lines. One number of each line is read, which moves all of it.
int64_t Move(const Line* from, int64_t reads, Line* to, int64_t writes, int streams, int stores,
             int threads) {
  int64_t sum = 0;
  reads /= threads, writes /= threads;
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
  for (int i = 0; i < threads; ++i)
    sum += MovePart(from + i * reads, reads, to + i * writes, writes, streams, stores);
  return sum;
}
