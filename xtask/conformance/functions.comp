spirv_instruction(set = "GLSL.std.450", id = 35) float modf_through(float x, spirv_by_reference float whole);
spirv_instruction(set = "GLSL.std.450", id = 51) float frexp_through(float x, spirv_by_reference int exponent);

// Lavapipe's inverse functions are good to about four digits.
#define ELEMENTARY(T, tolerance) { \
    T x = T(real(0) * 0.75), y = T(real(1)), unit = T(real(2) / 4.01), positive = T(abs(real(3)) + 0.01); \
    NEAR(float(radians(x)), tolerance); NEAR(float(degrees(x)), tolerance); \
    NEAR(float(sin(x)), tolerance); NEAR(float(cos(x)), tolerance); NEAR(float(tan(unit)), tolerance); \
    NEAR(float(asin(unit)), max(tolerance, 1e-3)); NEAR(float(acos(unit)), max(tolerance, 1e-3)); \
    NEAR(float(atan(y)), max(tolerance, 1e-4)); NEAR(float(atan(y, x + T(0.001))), max(tolerance, 1e-4)); \
    NEAR(float(sinh(x)), tolerance); NEAR(float(cosh(x)), tolerance); NEAR(float(tanh(y)), tolerance); \
    NEAR(float(asinh(y)), tolerance); NEAR(float(acosh(positive + T(1.5))), tolerance); \
    NEAR(float(atanh(unit * T(0.9))), tolerance); NEAR(float(pow(positive, unit)), tolerance); \
    NEAR(float(exp(x)), tolerance); NEAR(float(exp2(x)), tolerance); \
    NEAR(float(log(positive)), tolerance); NEAR(float(log2(positive)), tolerance); \
    NEAR(float(smoothstep(T(-2), T(3), y)), tolerance); NEAR(float(clamp(y, T(0), T(1))), 1e-30); \
}

void main() {
    ELEMENTARY(float, 1e-5)
    ELEMENTARY(float16_t, 1e-2)

    float whole;
    int exponent;
    NEAR(modf_through(real(0), whole), 1e-30); NEAR(whole, 1e-30);
    NEAR(frexp_through(real(0) * 1e20, exponent), 1e-30); SAME(exponent);

    vec4 a = real4(0), b = real4(4), c = real4(8);
    vec3 normal = normalize(b.xyz + 0.001);
    NEAR(length(a), 1e-5); NEAR(length(a.x), 1e-5); NEAR(distance(a.xy, b.xy), 1e-5); NEAR(dot(a, b), 1e-5);
    NEAR(normal, 1e-5); NEAR(cross(a.xyz, b.xyz), 1e-5); NEAR(faceforward(a, b + 0.001, c + 0.001), 1e-30);
    NEAR(reflect(a.xyz, normal), 1e-5); NEAR(refract(normalize(a.xyz + 0.001), normal, 0.7), 1e-4);
    NEAR(refract(normalize(a.xyz + 0.001), normal, 1.7), 1e-3);
    NEAR(float(length(dvec3(a.xyz))), 1e-6); NEAR(float(dot(f16vec2(a.xy), f16vec2(b.xy))), 2e-2);

    // Values near the middle of a step, since a tie may round either way.
    vec4 bytes = vec4(ivec4(word4(0) % 600) - 300) + 0.25, shorts = vec4(ivec4(word4(0) % 140000) - 70000) + 0.25;
    SAME(packUnorm4x8(bytes / 255)); SAME(packSnorm4x8(bytes / 127));
    SAME(packUnorm2x16(shorts.xy / 65535)); SAME(packSnorm2x16(shorts.xy / 32767));
    SAME(packHalf2x16(floor(a.xy * 64) / 64 + 8));
    NEAR(unpackUnorm4x8(word(0)), 2e-7); NEAR(unpackSnorm4x8(word(0)), 2e-7);
    NEAR(unpackUnorm2x16(word(0)), 2e-7); NEAR(unpackSnorm2x16(word(0)), 2e-7);
    SAME(unpackHalf2x16(word(0) & 0xbfffbfffu | 0x04000400u).xyxy);
    SAME(unpackDouble2x32(double(a.x) + 8).xyxy); SAME(packDouble2x32(uvec2(word(0), 0x40012345u)));
}
