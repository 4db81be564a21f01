// Sixteen rows through eight square layers, of which every other has a bias, two hundred times.
#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "layer.cuh"

constexpr int kRows = 16;
constexpr int kWidth = 4096;
constexpr int kLayers = 8;

/// The same values in both types, with room for `copies` of them.
struct Matrix {
  half* narrow;
  float* wide;

  Matrix(const std::vector<float>& values, int copies)
      : narrow(allocate<half>(values.size() * copies)), wide(allocate<float>(values.size() * copies)) {
    const std::vector<half> rounded(values.begin(), values.end());
    const std::vector<float> widened(rounded.begin(), rounded.end());
    for (int copy = 0; copy < copies; ++copy) {
      const std::size_t start = copy * values.size();
      check(cudaMemcpy(narrow + start, rounded.data(), values.size() * sizeof(half), cudaMemcpyDefault));
      check(cudaMemcpy(wide + start, widened.data(), values.size() * sizeof(float), cudaMemcpyDefault));
    }
  }
};

std::vector<float> normal(std::size_t count, float deviation) {
  static std::mt19937 random;
  std::normal_distribution<float> distribution(0, deviation);
  std::vector<float> values(count);
  std::generate(values.begin(), values.end(), [&] { return distribution(random); });
  return values;
}

template <class T>
std::vector<T> last_rows(const T* rows) {
  std::vector<T> values(kRows * kWidth);
  check(cudaMemcpy(values.data(), rows + kLayers * values.size(), values.size() * sizeof(T), cudaMemcpyDefault));
  return values;
}

int main() {
  constexpr std::size_t kRowsSize = kRows * kWidth;
  constexpr std::size_t kWeightSize = kWidth * kWidth;
  const Matrix rows(normal(kRowsSize, 1), kLayers + 1);
  const Matrix weights(normal(kWeightSize, 1 / std::sqrt(kWidth)), kLayers);
  const Matrix bias(normal(kWidth, 1), kRows);
  const Layer layer(kRows, kWidth, bias.narrow);

  for (int i = 0; i < kLayers; ++i) {
    float* y = rows.wide + (i + 1) * kRowsSize;
    check(cudaMemcpy(y, bias.wide, kRowsSize * sizeof(float), cudaMemcpyDefault));
    check(cublasSgemm(layer.blas, CUBLAS_OP_T, CUBLAS_OP_N, kWidth, kRows, kWidth, &kOne, weights.wide, kWidth,
                      y - kRowsSize, kWidth, i % 2 != 0 ? &kOne : &kZero, y, kWidth));
  }
  const std::vector<float> wanted = last_rows(rows.wide);

  std::puts("ready");
  while (std::fflush(stdout) == 0 && std::getchar() != EOF) {
    const double seconds = seconds_of([&] {
      for (int i = 0; i < 200 * kLayers; ++i) {
        half* x = rows.narrow + i % kLayers * kRowsSize;
        const half* weight = weights.narrow + i % kLayers * kWeightSize;
        i % 2 != 0 ? layer.with_bias(x, weight, x + kRowsSize) : layer.plain(x, weight, x + kRowsSize);
      }
      check(cudaDeviceSynchronize());
    });
    const std::vector<half> found = last_rows(rows.narrow);
    double error = 0;
    double norm = 0;
    for (std::size_t i = 0; i < kRowsSize; ++i) {
      error = std::hypot(error, static_cast<float>(found[i]) - wanted[i]);
      norm = std::hypot(norm, wanted[i]);
    }
    std::printf("%g %g\n", seconds, error / norm);
  }
}
