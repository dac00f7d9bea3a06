# Kahn's algorithm: put on whatever waits for nothing that is still off.
names = var["shoes", "socks", "trousers", "belt", "shirt", "coat"];
edges = [[1, 0], [2, 0], [2, 3], [4, 3], [3, 5], [4, 5]];

count = shape(names);
before = zeros([1, 1] .* count);
for (edge in edges) { before[edge[0], edge[1]] = 1; }

off = ones([1] .* count);
while (any(off)) {
  ready = off && !(off * before);
  if (!any(ready)) { print("the rules form a cycle"); ready = off; }
  for (n in 0:count:1) {
    if (ready[n]) { print(names[n]); }
  }
  off = off - ready;
}
