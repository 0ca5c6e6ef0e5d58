#pragma once

#include <cstddef>
#include <memory>

namespace goldref {

// The most memory that freed blocks may hold while they wait for reuse.
inline constexpr std::size_t kBlockCacheBytes = std::size_t{64} << 20U;

// Blocks from this size on start at a cache line, and are recycled.
inline constexpr std::size_t kAlignedBlockBytes = std::size_t{32} << 10U;

// Uninitialised memory, aligned for any element. Large blocks are recycled, because the page faults of fresh memory
// cost more than most operators do.
std::shared_ptr<void> allocate(std::size_t bytes);

}  // namespace goldref
