// SignedZeroInfNanPreserve and RoundingModeRTE.
spirv_execution_mode(capabilities = [4466], 4461, 32);
spirv_execution_mode(capabilities = [4467], 4462, 16);
spirv_instruction(id = 140) float remainder(float a, float b);
spirv_instruction(id = 116) float quantize(float x);
spirv_instruction(id = 181) bool unordered_equal(float a, float b);
spirv_instruction(id = 182) bool ordered_not_equal(float a, float b);
spirv_instruction(id = 185) bool unordered_less(float a, float b);
spirv_instruction(id = 187) bool unordered_greater(float a, float b);
spirv_instruction(id = 189) bool unordered_less_equal(float a, float b);
spirv_instruction(id = 191) bool unordered_greater_equal(float a, float b);
spirv_instruction(set = "GLSL.std.450", id = 79) float number_min(float a, float b);
spirv_instruction(set = "GLSL.std.450", id = 80) float number_max(float a, float b);
spirv_instruction(set = "GLSL.std.450", id = 81) float number_clamp(float x, float low, float high);

// Zero is added where the sign of a zero is free.
#define ARITHMETIC(T, tolerance) { \
    T x = T(real(0)) + T(8), y = T(real(1)) - T(8), z = T(real(2)); \
    precise T sum = x + y, difference = x - y, product = x * y, unfused = x * y + z; \
    NEAR(float(sum), 1e-30); SAME(difference); SAME(product); NEAR(float(unfused), 1e-30); SAME(-x); \
    NEAR(float(x / y), tolerance); NEAR(float(fma(x, y, z)), 8 * tolerance); NEAR(float(sqrt(x)), tolerance); \
    NEAR(float(inversesqrt(x)), tolerance); NEAR(float(mix(x, y, z)), 100 * tolerance); \
    NEAR(float(floor(z)), 1e-30); NEAR(float(ceil(z)), 1e-30); NEAR(float(trunc(z)), 1e-30); \
    NEAR(float(roundEven(z)), 1e-30); NEAR(float(fract(x)), 1e-30); SAME(abs(y)); NEAR(float(sign(z)), 1e-30); \
    SAME(min(x, z)); SAME(max(y, z)); SAME(clamp(x, T(6), T(9))); SAME(step(z, T(1))); \
    SAME(x < y); SAME(z == T(real(3))); SAME(z >= T(1)); \
    SAME(int(y)); SAME(uint(x)); SAME(int64_t(y)); SAME(uint16_t(x)); SAME(int8_t(y)); SAME(uint64_t(x)); \
    SAME(T(int(word(0)) >> 22)); SAME(T(word(0) >> 22)); SAME(T(int8_t(word(0)))); SAME(T(uint64_t(word(0) >> 22))); \
    SAME(float16_t(x)); SAME(float(x)); SAME(double(x)); \
    int exponent; T whole; \
    SAME(frexp(y, exponent)); SAME(exponent); SAME(ldexp(y, int(word(1) % 16) - 8)); \
    NEAR(float(modf(y, whole)), 1e-30); SAME(whole); \
}

void main() {
    ARITHMETIC(float16_t, 3e-3)
    ARITHMETIC(float, 1e-6)
    ARITHMETIC(double, 2e-7)
    SAME(float(word(0))); SAME(float(int(word(0)))); SAME(double(pack64(word4(0).xy)));
    SAME(round(floor(real(0)) + 8.25));
    // The quotient is kept away from whole numbers, where an approximate one may round either way.
    float dividend = floor(real(0) * 8) + 0.5, divisor = real(1) < 0 ? -3.0 : 5.0;
    NEAR(mod(dividend, divisor), 1e-5); NEAR(remainder(dividend, divisor), 1e-5);
    SAME(quantize(real(0) + 8)); NEAR(quantize(real(0) * 1e-6), 1e-30); SAME(quantize((real(0) + 8) * 1e5));

    float a = special(0), b = special(1);
    precise float sum = a + b, product = a * b, with_zero = a + 0.0, times_zero = a * 0.0;
    SAME(sum); SAME(product); SAME(with_zero); SAME(times_zero); SAME(-a); SAME(abs(a));
    SAME(isnan(a)); SAME(isinf(a)); SAME(isnan(double(a))); SAME(isinf(float16_t(a)));
    SAME(a == b); SAME(a != b); SAME(a < b); SAME(a <= b); SAME(a > b); SAME(a >= b); SAME(!(a < b));
    SAME(unordered_equal(a, b)); SAME(ordered_not_equal(a, b)); SAME(unordered_less(a, b));
    SAME(unordered_greater(a, b)); SAME(unordered_less_equal(a, b)); SAME(unordered_greater_equal(a, b));
    SAME(abs(number_min(a, b))); SAME(abs(number_max(a, b)));
    SAME(abs(number_clamp(a, 0.0, 1.0))); SAME(number_clamp(a, -2.0, 3.0));
}
