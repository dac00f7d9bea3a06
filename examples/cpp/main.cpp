// The largest eigenvalue of an undirected graph, by a kernel that tealc compiled ahead of time.
// Usage: power [EDGES], where each line of the file has two node numbers.

#include <cstdio>
#include <fstream>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "power_step.h"

// A kernel needs its entries sorted and free of duplicates, which a set sees to.
using Edges = std::set<std::pair<int32_t, int32_t>>;

static void join(Edges &edges, int32_t a, int32_t b) { edges.insert({{a, b}, {b, a}}); }

static Edges read_edges(const char *path) {
  Edges edges;
  std::ifstream file(path);
  int a, b;
  for (std::string line; std::getline(file, line);)
    if (std::sscanf(line.c_str(), "%9d %9d", &a, &b) == 2 && a >= 0 && b >= 0) join(edges, a, b);
  return edges;
}

static Edges wheel(int32_t spokes) {
  Edges edges;
  for (int32_t node = 1; node <= spokes; node++) {
    join(edges, 0, node);
    join(edges, node, node % spokes + 1);
  }
  return edges;
}

int main(int argc, char **argv) {
  Edges edges = argc > 1 ? read_edges(argv[1]) : wheel(99);
  if (edges.empty()) {
    std::fprintf(stderr, "error: found no edges in %s\n", argv[1]);
    return 1;
  }
  intptr_t nodes = edges.rbegin()->first + 1, entries = edges.size();
  std::vector<int32_t> starts(nodes + 1), columns;
  for (auto [row, column] : edges) {
    starts[row + 1]++;
    columns.push_back(column);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<double> values(entries, 1.0), x(nodes, 1.0), y(nodes);
  teal_csr_f64_i32 A = {{nodes, nodes}, starts.data(), nodes + 1, columns.data(), entries, values.data(), entries};

  double growth = 0;
  for (int step = 0; step < 500; step++) {
    int32_t status = teal_call_power_step(teal_view_f64_1d(y.data(), nodes), teal_view_f64_0d(&growth), &A,
                                          teal_view_f64_1d(x.data(), nodes));
    if (status != TEAL_OK) return status;
    std::swap(x, y);
  }
  std::printf("largest eigenvalue: %.6f\n", growth);
}
