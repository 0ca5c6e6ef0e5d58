#include "core/memory.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <new>

#include "core/fail.h"

namespace goldref {
namespace {

constexpr std::align_val_t kAlignment{64};

class BlockCache {
 public:
  struct Block {
    void* data;
    std::size_t bytes;
  };

  // Prefers the block freed last, which is likeliest to be in the CPU's caches.
  Block take(std::size_t bytes) {
    {
      const std::scoped_lock lock(mutex_);
      const auto fit = std::ranges::find_if(
          blocks_, [&](const Block& block) { return block.bytes >= bytes && block.bytes - bytes <= bytes / 2; });
      if (fit != blocks_.end()) {
        const Block block = *fit;
        blocks_.erase(fit);
        cachedBytes_ -= block.bytes;
        return block;
      }
    }
    void* data = ::operator new(bytes, kAlignment, std::nothrow);
    if (data == nullptr) fail(Status::Unsupported, "limit.memory", "cannot allocate a tensor of {} bytes", bytes);
    return {data, bytes};
  }

  void give(Block block) {
    const std::scoped_lock lock(mutex_);
    blocks_.insert(block.bytes <= kBlockCacheBytes ? blocks_.begin() : blocks_.end(), block);
    cachedBytes_ += block.bytes;
    while (cachedBytes_ > kBlockCacheBytes) {
      cachedBytes_ -= blocks_.back().bytes;
      ::operator delete(blocks_.back().data, kAlignment);
      blocks_.pop_back();
    }
  }

 private:
  std::mutex mutex_;
  std::list<Block> blocks_;
  std::size_t cachedBytes_ = 0;
};

}  // namespace

std::shared_ptr<void> allocate(std::size_t bytes) {
  if (bytes < kAlignedBlockBytes) {
    return std::make_shared_for_overwrite<std::max_align_t[]>(bytes / sizeof(std::max_align_t) + 1);
  }
  static BlockCache& cache = *new BlockCache;  // never destroyed: tensors may outlive other statics
  const BlockCache::Block block = cache.take(bytes);
  return {block.data, [block](void*) { cache.give(block); }};
}

}  // namespace goldref
