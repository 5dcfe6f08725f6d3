// Bounds-checked reading of binary data, held in a string_view.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace Kinesic
{
/** By the bits, since a game may be compiled with fast maths, which assumes the answer. */
inline bool IsFinite(double Number)
{
	std::uint64_t Bits;
	std::memcpy(&Bits, &Number, sizeof Bits);
	return (Bits >> 52 & 0x7ff) != 0x7ff;
}

/** Reading past the end gives zeros and empty views, and sets bFailed for good. */
struct ByteReader
{
	std::string_view Rest;
	bool bFailed = false;

	std::string_view Take(std::uint64_t Size)
	{
		if (bFailed || Size > Rest.size())
		{
			bFailed = true;
			return {};
		}
		const std::string_view Taken = Rest.substr(0, static_cast<std::size_t>(Size));
		Rest.remove_prefix(Taken.size());
		return Taken;
	}

	std::uint64_t BigEndian(int Size)
	{
		std::uint64_t Number = 0;
		for (const char Byte : Take(Size))
		{
			Number = Number << 8 | static_cast<std::uint8_t>(Byte);
		}
		return Number;
	}

	/** Every platform that Unreal runs on is little-endian. */
	template <typename T> T LittleEndian()
	{
		T Number{};
		if (const std::string_view Taken = Take(sizeof(T)); !Taken.empty())
		{
			std::memcpy(&Number, Taken.data(), sizeof(T));
		}
		return Number;
	}
};
} // namespace Kinesic
