# A search tree. A node is var[key, smaller, larger], and the empty tree is nil.
def insert(tree, key) {
  if (tree == nil) { return var[key, nil, nil]; }
  side = 1 + (key > tree[0]);
  tree[side] = insert(tree[side], key);
  return tree;
}

def keys(tree) {
  if (tree == nil) { return zeros([0]); }
  return cat(cat(keys(tree[1]), [1] .* tree[0], 0), keys(tree[2]), 0);
}

def height(tree) {
  if (tree == nil) { return 0; }
  smaller = height(tree[1]);
  larger = height(tree[2]);
  if (smaller > larger) { return smaller + 1; }
  return larger + 1;
}

tree = nil;
for (key in [40, 20, 70, 10, 30, 90, 35]) { tree = insert(tree, key); }
print(keys(tree));
print(height(tree));
