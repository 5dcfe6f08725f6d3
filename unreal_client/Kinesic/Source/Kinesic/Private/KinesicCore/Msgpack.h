// The msgpack that the protocol needs. Reading copies nothing and allocates nothing.
#pragma once

#include "Bytes.h"

#include <string>

namespace Kinesic
{
/** A view of one value in a message. Asking for the wrong kind, or for what is not there, gives nil or a default. */
class Value
{
public:
	/** Not Nil, which is a macro on macOS, where Unreal compiles C++ as Objective-C++. */
	enum class Kind : std::uint8_t { Invalid, Null, Bool, Number, Text, Binary, Array, Map, Extension };

	/** Invalid unless the bytes are exactly one whole value, at most 32 deep. They must outlive it. */
	static Value Parse(std::string_view Message);

	Kind GetKind() const { return Type; }
	bool AsBool() const { return Type == Kind::Bool && Number != 0; }
	/** Numbers that are not finite give the default too. */
	double AsNumber(double Default = 0) const;
	std::string_view AsText() const { return Type == Kind::Text ? Body : std::string_view(); }
	std::string_view AsBinary() const { return Type == Kind::Binary ? Body : std::string_view(); }
	/** The value as it was packed. */
	std::string_view GetPacked() const { return Packed; }
	Value operator[](std::string_view Key) const;
	/** Removes and returns an array's first element, or a map's keys and values in turn. */
	Value Pop();
	/** How many more times Pop gives something. */
	std::uint64_t Remaining() const { return Children; }

private:
	/** Reads a value but for its children. */
	static Value ReadHead(ByteReader& Reader);
	static Value Read(ByteReader& Reader, int Depth = 0);

	Kind Type = Kind::Null;
	double Number = 0;
	std::uint64_t Children = 0;
	std::string_view Body, Packed;
};

/** An array of maps that each have a `type`, or else Invalid. */
Value ParseMessage(std::string_view Message);

/** Builds one item: a map with a `type` and up to 14 more fields. */
class ItemWriter
{
public:
	explicit ItemWriter(std::string_view Type);
	ItemWriter& Text(std::string_view Key, std::string_view Content);
	ItemWriter& Binary(std::string_view Key, std::string_view Content);
	ItemWriter& Integer(std::string_view Key, std::int64_t Content);
	ItemWriter& Number(std::string_view Key, double Content);
	ItemWriter& Bool(std::string_view Key, bool bContent);
	/** A field whose value is packed already. */
	ItemWriter& Packed(std::string_view Key, std::string_view Content);

	std::string Bytes;
};

constexpr std::string_view PackedNil = "\xc0";
constexpr std::string_view PackedBool(bool bContent) { return bContent ? "\xc3" : "\xc2"; }
void PackInteger(std::string& Out, std::int64_t Number);
void PackText(std::string& Out, std::string_view Text);
void PackBinary(std::string& Out, std::string_view Data);
void PackNumber(std::string& Out, double Number);
void PackMapHead(std::string& Out, std::size_t Count);
void PackArrayHead(std::string& Out, std::size_t Count);
} // namespace Kinesic
