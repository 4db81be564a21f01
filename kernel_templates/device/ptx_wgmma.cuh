// Wrappers for sm_90a's warpgroup multiply, which runs asynchronously and reads both operands from shared memory.
#pragma once

#include "kernel_templates/device/basics.hpp"

namespace gemmtune {

/// Orders earlier accesses to the sums before the multiplies that follow.
GT_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

GT_DEVICE void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until at most PENDING committed groups of multiplies are unfinished.
template <int PENDING>
GT_DEVICE void await_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

/// Keeps the compiler from moving a use of `sum` to before a wait: it can't see that the multiply is asynchronous.
GT_DEVICE void pin_register(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

// Inline PTX must spell out each register, and there is an instruction for every width. GT_SUMS_n lists the
// registers of width n after the first, once as text and once as operands.
// clang-format off
#define GT_AS_TEXT(i) ", %" #i
#define GT_AS_OPERAND(i) , "+f"(sums[i])
#define GT_SUMS_8(F) F(1) F(2) F(3)
#define GT_SUMS_16(F) GT_SUMS_8(F) F(4) F(5) F(6) F(7)
#define GT_SUMS_24(F) GT_SUMS_16(F) F(8) F(9) F(10) F(11)
#define GT_SUMS_32(F) GT_SUMS_24(F) F(12) F(13) F(14) F(15)
#define GT_SUMS_40(F) GT_SUMS_32(F) F(16) F(17) F(18) F(19)
#define GT_SUMS_48(F) GT_SUMS_40(F) F(20) F(21) F(22) F(23)
#define GT_SUMS_56(F) GT_SUMS_48(F) F(24) F(25) F(26) F(27)
#define GT_SUMS_64(F) GT_SUMS_56(F) F(28) F(29) F(30) F(31)
#define GT_SUMS_72(F) GT_SUMS_64(F) F(32) F(33) F(34) F(35)
#define GT_SUMS_80(F) GT_SUMS_72(F) F(36) F(37) F(38) F(39)
#define GT_SUMS_88(F) GT_SUMS_80(F) F(40) F(41) F(42) F(43)
#define GT_SUMS_96(F) GT_SUMS_88(F) F(44) F(45) F(46) F(47)
#define GT_SUMS_104(F) GT_SUMS_96(F) F(48) F(49) F(50) F(51)
#define GT_SUMS_112(F) GT_SUMS_104(F) F(52) F(53) F(54) F(55)
#define GT_SUMS_120(F) GT_SUMS_112(F) F(56) F(57) F(58) F(59)
#define GT_SUMS_128(F) GT_SUMS_120(F) F(60) F(61) F(62) F(63)
#define GT_SUMS_136(F) GT_SUMS_128(F) F(64) F(65) F(66) F(67)
#define GT_SUMS_144(F) GT_SUMS_136(F) F(68) F(69) F(70) F(71)
#define GT_SUMS_152(F) GT_SUMS_144(F) F(72) F(73) F(74) F(75)
#define GT_SUMS_160(F) GT_SUMS_152(F) F(76) F(77) F(78) F(79)
#define GT_SUMS_168(F) GT_SUMS_160(F) F(80) F(81) F(82) F(83)
#define GT_SUMS_176(F) GT_SUMS_168(F) F(84) F(85) F(86) F(87)
#define GT_SUMS_184(F) GT_SUMS_176(F) F(88) F(89) F(90) F(91)
#define GT_SUMS_192(F) GT_SUMS_184(F) F(92) F(93) F(94) F(95)
#define GT_SUMS_200(F) GT_SUMS_192(F) F(96) F(97) F(98) F(99)
#define GT_SUMS_208(F) GT_SUMS_200(F) F(100) F(101) F(102) F(103)
#define GT_SUMS_216(F) GT_SUMS_208(F) F(104) F(105) F(106) F(107)
#define GT_SUMS_224(F) GT_SUMS_216(F) F(108) F(109) F(110) F(111)
#define GT_SUMS_232(F) GT_SUMS_224(F) F(112) F(113) F(114) F(115)
#define GT_SUMS_240(F) GT_SUMS_232(F) F(116) F(117) F(118) F(119)
#define GT_SUMS_248(F) GT_SUMS_240(F) F(120) F(121) F(122) F(123)
#define GT_SUMS_256(F) GT_SUMS_248(F) F(124) F(125) F(126) F(127)

// The arguments after the width are the numbers of the five operands that follow the sums.
#define GT_WGMMA_OF(TYPE, WIDTH, A, B, ADD, TRANSPOSE_A, TRANSPOSE_B)                                                \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #ADD ", 0;\n"                                                  \
               "wgmma.mma_async.sync.aligned.m64n" #WIDTH "k16.f32." TYPE "." TYPE " {%0" GT_SUMS_##WIDTH(GT_AS_TEXT) \
               "}, %" #A ", %" #B ", add, 1, 1, %" #TRANSPOSE_A ", %" #TRANSPOSE_B "; }"                             \
               : "+f"(sums[0]) GT_SUMS_##WIDTH(GT_AS_OPERAND)                                                        \
               : "l"(a), "l"(b), "r"(int{add}), "n"(int{!A_K_MAJOR}), "n"(int{!B_K_MAJOR}))
#define GT_WGMMA(WIDTH, ...)                                                  \
  if constexpr (N == WIDTH && BF16) GT_WGMMA_OF("bf16", WIDTH, __VA_ARGS__); \
  if constexpr (N == WIDTH && !BF16) GT_WGMMA_OF("f16", WIDTH, __VA_ARGS__);

/// Starts sums = a * b + (add ? sums : 0) on a 64 x N x 16 tile; `a` and `b` are matrix descriptors.
template <bool BF16, int N, bool A_K_MAJOR, bool B_K_MAJOR>
GT_DEVICE void wgmma_64xNx16(float (&sums)[N / 2], u64 a, u64 b, bool add) {
  GT_WGMMA(8, 4, 5, 6, 7, 8)
  GT_WGMMA(16, 8, 9, 10, 11, 12)
  GT_WGMMA(24, 12, 13, 14, 15, 16)
  GT_WGMMA(32, 16, 17, 18, 19, 20)
  GT_WGMMA(40, 20, 21, 22, 23, 24)
  GT_WGMMA(48, 24, 25, 26, 27, 28)
  GT_WGMMA(56, 28, 29, 30, 31, 32)
  GT_WGMMA(64, 32, 33, 34, 35, 36)
  GT_WGMMA(72, 36, 37, 38, 39, 40)
  GT_WGMMA(80, 40, 41, 42, 43, 44)
  GT_WGMMA(88, 44, 45, 46, 47, 48)
  GT_WGMMA(96, 48, 49, 50, 51, 52)
  GT_WGMMA(104, 52, 53, 54, 55, 56)
  GT_WGMMA(112, 56, 57, 58, 59, 60)
  GT_WGMMA(120, 60, 61, 62, 63, 64)
  GT_WGMMA(128, 64, 65, 66, 67, 68)
  GT_WGMMA(136, 68, 69, 70, 71, 72)
  GT_WGMMA(144, 72, 73, 74, 75, 76)
  GT_WGMMA(152, 76, 77, 78, 79, 80)
  GT_WGMMA(160, 80, 81, 82, 83, 84)
  GT_WGMMA(168, 84, 85, 86, 87, 88)
  GT_WGMMA(176, 88, 89, 90, 91, 92)
  GT_WGMMA(184, 92, 93, 94, 95, 96)
  GT_WGMMA(192, 96, 97, 98, 99, 100)
  GT_WGMMA(200, 100, 101, 102, 103, 104)
  GT_WGMMA(208, 104, 105, 106, 107, 108)
  GT_WGMMA(216, 108, 109, 110, 111, 112)
  GT_WGMMA(224, 112, 113, 114, 115, 116)
  GT_WGMMA(232, 116, 117, 118, 119, 120)
  GT_WGMMA(240, 120, 121, 122, 123, 124)
  GT_WGMMA(248, 124, 125, 126, 127, 128)
  GT_WGMMA(256, 128, 129, 130, 131, 132)
}
// clang-format on

}  // namespace gemmtune
