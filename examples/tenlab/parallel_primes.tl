# Here `stop - start` counts the primes between two ints. The two map blocks run at the same time.
parallel_define Primes {
  overload __-__ (stop, start) {
    map low {
      count = 0;
      for (n in start:(start + stop) // 2:1) {
        divisor = 2;
        while (divisor .* divisor <= n && n % divisor != 0) { divisor = divisor + 1; }
        count = count + (divisor .* divisor > n);
      }
      return count;
    }
    map high {
      count = 0;
      for (n in (start + stop) // 2:stop:1) {
        divisor = 2;
        while (divisor .* divisor <= n && n % divisor != 0) { divisor = divisor + 1; }
        count = count + (divisor .* divisor > n);
      }
      return count;
    }
    reduce { return low + high; }
  }
}

using Primes;
primes = 1000000 - 2;
end Primes;
print(primes);
