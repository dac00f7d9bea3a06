# Quicksort, in place. The vector's type is inferred, so each subscript is a bounds check and a load.
def swap(v, i, j) { kept = v[i]; v[i] = v[j]; v[j] = kept; }

def quicksort(v, low, high) {
  if (high - low < 2) { return nil; }
  swap(v, (low + high) // 2, high - 1);
  pivot = v[high - 1];
  border = low;
  for (i in low:high - 1:1) {
    if (v[i] < pivot) { swap(v, i, border); border = border + 1; }
  }
  swap(v, border, high - 1);
  quicksort(v, low, border);
  quicksort(v, border + 1, high);
}

few = [31., 4., 15., 9., 26., 5.];
quicksort(few, 0, 6);
print(few);

many = rand([1000000]);
quicksort(many, 0, 1000000);
if (all(many[0:-1:1] <= many[1:1000000:1])) { print("a million numbers are in order"); }
