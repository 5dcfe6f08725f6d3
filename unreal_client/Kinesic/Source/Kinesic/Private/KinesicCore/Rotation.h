// Vectors and unit quaternions. A * B applies B first, as in Unreal and in kinesic.quat.
#pragma once

#include <cmath>

namespace Kinesic
{
constexpr float RadPerDeg = 0.017453292519943295f;

template <typename T> constexpr T Least(T A, T B) { return B < A ? B : A; }
template <typename T> constexpr T Most(T A, T B) { return A < B ? B : A; }
/** Not-a-number gives Low. */
template <typename T> constexpr T Clamped(T Value, T Low, T High) { return Value > Low ? Least(Value, High) : Low; }
inline float Eased(float Progress) { return Progress * Progress * (3 - 2 * Progress); }

struct Vec3
{
	float X = 0, Y = 0, Z = 0;
};

inline Vec3 operator+(Vec3 A, Vec3 B) { return {A.X + B.X, A.Y + B.Y, A.Z + B.Z}; }
inline Vec3 operator-(Vec3 A, Vec3 B) { return {A.X - B.X, A.Y - B.Y, A.Z - B.Z}; }
inline Vec3 operator*(Vec3 A, float Scale) { return {A.X * Scale, A.Y * Scale, A.Z * Scale}; }
inline float Dot(Vec3 A, Vec3 B) { return A.X * B.X + A.Y * B.Y + A.Z * B.Z; }
inline Vec3 Cross(Vec3 A, Vec3 B) { return {A.Y * B.Z - A.Z * B.Y, A.Z * B.X - A.X * B.Z, A.X * B.Y - A.Y * B.X}; }
inline float Length(Vec3 V) { return std::sqrt(Dot(V, V)); }
inline Vec3 Normalised(Vec3 V) { return V * (1 / Most(Length(V), 1e-12f)); }

struct Quat
{
	float X = 0, Y = 0, Z = 0, W = 1;
};

inline Quat operator*(const Quat& A, const Quat& B)
{
	return {A.W * B.X + A.X * B.W + A.Y * B.Z - A.Z * B.Y, A.W * B.Y - A.X * B.Z + A.Y * B.W + A.Z * B.X,
		A.W * B.Z + A.X * B.Y - A.Y * B.X + A.Z * B.W, A.W * B.W - A.X * B.X - A.Y * B.Y - A.Z * B.Z};
}

inline Quat Inverse(const Quat& Q) { return {-Q.X, -Q.Y, -Q.Z, Q.W}; }
inline float Dot(const Quat& A, const Quat& B) { return A.X * B.X + A.Y * B.Y + A.Z * B.Z + A.W * B.W; }

/** Zero, which damaged data may hold, gives the identity. */
inline Quat Normalised(const Quat& Q)
{
	const float Square = Dot(Q, Q);
	if (!(Square > 1e-20f))
	{
		return {};
	}
	const float Scale = 1 / std::sqrt(Square);
	return {Q.X * Scale, Q.Y * Scale, Q.Z * Scale, Q.W * Scale};
}

inline Vec3 Rotate(const Quat& Q, Vec3 V)
{
	const Vec3 Axis{Q.X, Q.Y, Q.Z};
	const Vec3 TwiceCross = Cross(Axis, V) * 2;
	return V + TwiceCross * Q.W + Cross(Axis, TwiceCross);
}

/** From A to B the short way, by normalised linear interpolation. */
inline Quat Mix(const Quat& A, const Quat& B, float Weight)
{
	const float OfA = 1 - Weight, OfB = Dot(A, B) < 0 ? -Weight : Weight;
	return Normalised(
		Quat{A.X * OfA + B.X * OfB, A.Y * OfA + B.Y * OfB, A.Z * OfA + B.Z * OfB, A.W * OfA + B.W * OfB});
}

inline Quat FromRotationVector(Vec3 AxisRad)
{
	const float AngleRad = std::sqrt(Dot(AxisRad, AxisRad) + 1e-20f);
	const Vec3 Axis = AxisRad * (std::sin(AngleRad / 2) / AngleRad);
	return {Axis.X, Axis.Y, Axis.Z, std::cos(AngleRad / 2)};
}

/** The smallest rotation that turns one direction onto another. */
inline Quat Between(Vec3 Source, Vec3 Target)
{
	Source = Normalised(Source);
	Target = Normalised(Target);
	// The half-way direction stays accurate in single precision where 1 + cosine does not.
	Vec3 Half = Source + Target;
	if (Dot(Half, Half) < 1e-8f)
	{
		Half = Cross(Source, std::fabs(Source.X) < 0.6f ? Vec3{1, 0, 0} : Vec3{0, 1, 0});
	}
	const Vec3 Axis = Cross(Source, Half);
	return Normalised(Quat{Axis.X, Axis.Y, Axis.Z, Dot(Source, Half)});
}

/** Turns Source onto Target, rolled so that the hints come as close as they can. */
inline Quat BetweenFrames(Vec3 Source, Vec3 SourceHint, Vec3 Target, Vec3 TargetHint)
{
	const Quat Swing = Between(Source, Target);
	const Vec3 Axis = Normalised(Target), Swung = Rotate(Swing, SourceHint);
	const Vec3 From = Swung - Axis * Dot(Swung, Axis), To = TargetHint - Axis * Dot(TargetHint, Axis);
	return FromRotationVector(Axis * std::atan2(Dot(Cross(From, To), Axis), Dot(From, To))) * Swing;
}

/** Between glTF's axes and those of a skeletal mesh component (left-handed, Z up, facing +Y). Each undoes itself. */
inline Quat SwapUnrealAxes(const Quat& Q) { return {-Q.X, -Q.Z, -Q.Y, Q.W}; }
inline Vec3 SwapUnrealAxes(Vec3 V) { return {V.X, V.Z, V.Y}; }
} // namespace Kinesic
