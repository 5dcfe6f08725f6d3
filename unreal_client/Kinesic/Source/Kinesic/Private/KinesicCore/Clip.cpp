#include "Clip.h"

#include "Bytes.h"

namespace Kinesic
{
std::string Clip::Load(std::string_view Bytes)
{
	constexpr std::uint32_t MaxFrames = 3 * 3600 * Fps;
	const char* const CutShort = "it is cut short";

	ByteReader Reader{Bytes};
	const auto ReadCount = [&Reader] { return Reader.LittleEndian<std::uint32_t>(); };
	if (Reader.Take(4) != "KNSC")
	{
		return "it is not a .kinesic clip";
	}
	const int Version = Reader.LittleEndian<std::uint16_t>(), FramesPerS = Reader.LittleEndian<std::uint16_t>();
	const std::uint32_t Count = ReadCount(), TrackCount = ReadCount(), WordCount = ReadCount(), CueCount = ReadCount();
	if (Reader.bFailed)
	{
		return CutShort;
	}
	if (Version != 1)
	{
		return "it is of format " + std::to_string(Version) + ", and this plugin reads format 1";
	}
	if (FramesPerS != Fps || Count == 0 || Count > MaxFrames || TrackCount > BoneCount)
	{
		return "its header is damaged";
	}

	Clip Loaded;
	Loaded.FrameCount = static_cast<int>(Count);
	for (std::uint32_t At = 0; At < TrackCount; ++At)
	{
		const Track Next{
			Reader.LittleEndian<std::uint8_t>(), Reader.LittleEndian<std::uint8_t>(), Reader.LittleEndian<float>()};
		const bool bStepFits = IsFinite(static_cast<double>(Next.StepRad)) && Next.StepRad > 0 && Next.StepRad < 1;
		if (Next.Bone >= BoneCount || Next.Width < 1 || Next.Width > 2 || !bStepFits)
		{
			return Reader.bFailed ? CutShort : "its table of tracks is damaged";
		}
		Loaded.Tracks.push_back(Next);
		Loaded.FrameBytes += 3 * Next.Width;
	}
	Loaded.Frames = Reader.Take(std::uint64_t{Count} * Loaded.FrameBytes);

	bool bTimesFinite = true;
	const auto ReadTimeS = [&]
	{
		const double TimeS = static_cast<double>(Reader.LittleEndian<float>());
		bTimesFinite = bTimesFinite && IsFinite(TimeS);
		return TimeS;
	};
	for (std::uint32_t At = 0; At < WordCount && !Reader.bFailed; ++At)
	{
		const double StartS = ReadTimeS(), EndS = ReadTimeS();
		Loaded.Words.push_back({std::string(Reader.Take(ReadCount())), StartS, EndS});
	}
	for (std::uint32_t At = 0; At < CueCount && !Reader.bFailed; ++At)
	{
		const double StrokeS = ReadTimeS();
		Loaded.Cues.push_back({std::string(Reader.Take(ReadCount())), StrokeS});
	}
	if (Reader.bFailed || !bTimesFinite)
	{
		return Reader.bFailed ? CutShort : "its times are damaged";
	}
	*this = std::move(Loaded);
	return {};
}

void Clip::ReadFrame(int Index, Pose& Out) const
{
	Out.fill(Quat());
	ByteReader Reader{std::string_view(Frames).substr(static_cast<std::size_t>(Index) * FrameBytes)};
	for (const Track& Each : Tracks)
	{
		const auto Read = [&]
		{
			return static_cast<float>(
				Each.Width == 1 ? Reader.LittleEndian<std::int8_t>() : Reader.LittleEndian<std::int16_t>());
		};
		Out[Each.Bone] = FromRotationVector(Vec3{Read(), Read(), Read()} * Each.StepRad);
	}
}
} // namespace Kinesic
