# Linear regression by gradient descent. Products and entrywise formulas become vectorized kernels.
X = rand([10000, 4]) - 0.5;
y = X * [3., -1., 0.5, 2.];

weights = [0., 0., 0., 0.];
for (epoch in 0:200:1) {
  residual = X * weights - y;
  if (epoch < 3) { print_error(epoch, sum(residual .^ 2) / 10000.); }
  weights = weights - X' * residual .* 0.0004;
}
print(round(weights .* 100.) / 100.);
