// Nearest neighbours by brute force on the distance tile.
#pragma once

#include "kernels/forms.hpp"
#include "tiles/columns.hpp"

namespace smm {

struct Neighbours {
  Index k;
  Array<Index> indices;  // k a row, nearest first; -1 where there are too few.
  Array<double> squared_distances;
};

/// With `skip_equal`, a candidate at distance 0 is passed over.
Neighbours nearest(const Scaling& scaling, const Measures& queries, const Measures& candidates,
                   Index k, bool skip_equal);

}  // namespace smm
