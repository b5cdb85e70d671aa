#version 460
// Stands before each GLSL case. A case records values, and two devices must record the same.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_KHR_memory_scope_semantics : require

layout(local_size_x = 16, local_size_y = 2, local_size_z = 2) in;
layout(binding = 0) readonly buffer Inputs { uint words[1024]; float reals[1024]; float specials[1024]; };
layout(binding = 1) writeonly buffer Records { uvec4 records[]; };

const uint RECORDS_PER_LANE = 1024;
uint recorded = 0;

uint lane() { return gl_WorkGroupID.x * 64 + gl_LocalInvocationIndex; }
uint pick(uint k) { return (lane() * (2 * k + 1) + 131 * k) % 1024; }
// Random words with edge cases; floats from -4 to 4; and floats with NaN, infinities and zeros among them.
uint word(uint k) { return words[pick(k)]; }
float real(uint k) { return reals[pick(k)]; }
float special(uint k) { return specials[pick(k)]; }
uvec4 word4(uint k) { return uvec4(word(k), word(k + 1), word(k + 2), word(k + 3)); }
vec4 real4(uint k) { return vec4(real(k), real(k + 1), real(k + 2), real(k + 3)); }

// The line, the tolerance (0 for equal bits), the value, and the value that the specification gives, if the case does.
void record(uint line, float tolerance, uint value, uint wanted) {
    records[lane() * RECORDS_PER_LANE + recorded++] = uvec4(line, floatBitsToUint(tolerance), value, wanted);
}

void same(uint line, uint x) { record(line, 0.0, x, 0); }
void same(uint line, int x) { same(line, uint(x)); }
void same(uint line, bool x) { same(line, uint(x)); }
void same(uint line, uint8_t x) { same(line, uint(x)); }
void same(uint line, int8_t x) { same(line, int(x)); }
void same(uint line, uint16_t x) { same(line, uint(x)); }
void same(uint line, int16_t x) { same(line, int(x)); }
void same(uint line, uint64_t x) { same(line, uint(x)); same(line, uint(x >> 32)); }
void same(uint line, int64_t x) { same(line, uint64_t(x)); }
// Any NaN matches any NaN.
void same(uint line, float x) { uint bits = floatBitsToUint(x); same(line, bits << 1 > 0xff000000u ? 0x7fc00000u : bits); }
void same(uint line, float16_t x) { same(line, min(float16BitsToUint16(x) & 0x7fffu, 0x7c01u)); same(line, x < 0.0hf); }
void same(uint line, double x) { same(line, min(doubleBitsToUint64(x) << 1 >> 1, 0x7ff0000000000001ul)); same(line, x < 0); }
void same(uint line, uvec4 x) { for (int i = 0; i < 4; i++) same(line, x[i]); }
void same(uint line, vec4 x) { for (int i = 0; i < 4; i++) same(line, x[i]); }

void near(uint line, float tolerance, float x) { record(line, tolerance, floatBitsToUint(x), 0); }
void near(uint line, float tolerance, vec4 x) { for (int i = 0; i < 4; i++) near(line, tolerance, x[i]); }
void near(uint line, float tolerance, vec3 x) { for (int i = 0; i < 3; i++) near(line, tolerance, x[i]); }
void near(uint line, float tolerance, vec2 x) { near(line, tolerance, x.x); near(line, tolerance, x.y); }

#define SAME(x) same(__LINE__, x)
// The tolerance is a share of the value, or of 1 if that is more.
#define NEAR(x, tolerance) near(__LINE__, tolerance, x)
#define WANT(x, value) record(__LINE__, 0.0, floatBitsToUint(x), floatBitsToUint(value))
#line 1
