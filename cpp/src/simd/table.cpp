// Compiled once for each instruction set, with SMM_ISA naming it.
#include "simd/algebra.hpp"
#include "simd/selection.hpp"
#include "simd/tile.hpp"
#include "simd/writing.hpp"

#define SMM_QUOTE(name) #name
#define SMM_NAME(name) SMM_QUOTE(name)
#define SMM_TABLE(isa) SMM_PASTE(table_, isa)

namespace smm::simd {
namespace {

template <class Op, class V = Doubles>
constexpr TileKernel kernel{run_tile<Op, V>, Op::vectors * kLanes<V>};

template <class Op>
constexpr void add(Table& table, Formula formula) {
  table.tiles[formula][0] = kernel<Op>;
  table.tiles[formula][1] = kernel<Op, Floats>;
}

template <Formula F, Step S>
constexpr void add_summed(Table& table) {
  add<Summed<F, S>>(table, F);
}

constexpr Table make_table() {
  Table table{};
  table.name = SMM_NAME(SMM_ISA);
  add_summed<kDot, Step::product>(table);
  add_summed<kPower, Step::product>(table);
  add_summed<kLaplacian, Step::absolute>(table);
  add_summed<kEnergy, Step::square>(table);
  add_summed<kRbfExpanded, Step::product>(table);
  add_summed<kRbfSpherical, Step::square>(table);
  add<RbfDiagonal>(table, kRbfDiagonal);
  add<RbfFull>(table, kRbfFull);
  add<PowerGaussian<false>>(table, kPowerDiagonal);
  add<PowerGaussian<true>>(table, kPowerFull);
  table.tiles[kDistance][0] = kernel<Summed<kDistance, Step::square>>;
  table.tiles[kRbfDirect][0] = kernel<Summed<kRbfDirect, Step::square>>;
  table.tiles[kWave][0] = kernel<Wave>;
  table.sum_segments = sum_segments;
  table.scale_row = scale_row;
  table.rbf_of_distance = rbf_of_distance;
  table.write_block = write_block<double>;
  table.write_float_block = write_block<float>;
  table.dot = dot;
  table.add_rows = add_rows<double>;
  table.add_float_rows = add_rows<float>;
  table.solve_lower = solve_lower;
  table.solve_width = kSolveWidth;
  table.extremes = extremes;
  table.take_step = take_step;
  table.best_partner = best_partner;
  return table;
}

constexpr Table kTable = make_table();

}  // namespace

const Table& SMM_TABLE(SMM_ISA)() { return kTable; }

}  // namespace smm::simd
