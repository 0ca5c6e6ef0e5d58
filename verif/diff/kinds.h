// What the nodes of two regions have in common, whatever their number formats.
#pragma once

#include <string>
#include <vector>

#include "verif/judge/replay.h"
#include "verif/report/findings.h"

namespace goldref {

// Such as "Conv" for QLinearConv, ConvInteger and FusedConv too.
std::string kindOf(const Site& site);

// A convolution, a matrix product, or a compound of them.
bool isHeavy(const Site& site);

// The node that does the region's work: its first heavy one, else the last that computes. Null if it has none at all.
const Site* principalOf(const Replay& replay, const Region& region);

// Null if it has none of that name.
const Site* siteNamed(const Region& region, const Origin& node);

// Of attributes and of small integer constants, for each kind that both regions have equally often.
std::vector<Difference> attributeDifferences(const Replay& a, const Region& ofA, const Replay& b, const Region& ofB);

}  // namespace goldref
