#include "Msgpack.h"

namespace Kinesic
{
Value Value::ReadHead(ByteReader& Reader)
{
	const int Tag = static_cast<int>(Reader.BigEndian(1));
	Value Head;
	const auto Scalar = [&Head](Kind Of, double Content) { Head.Type = Of; Head.Number = Content; };
	const auto Blob = [&](Kind Of, std::uint64_t Size) { Head.Type = Of; Head.Body = Reader.Take(Size); };
	const auto Parent = [&Head](Kind Of, std::uint64_t Count) { Head.Type = Of; Head.Children = Count; };
	const auto Sized = [&Reader](int Log2) { return Reader.BigEndian(1 << Log2); };

	if (Tag <= 0x7f) Scalar(Kind::Number, Tag);
	else if (Tag <= 0x8f) Parent(Kind::Map, 2 * (Tag - 0x80));
	else if (Tag <= 0x9f) Parent(Kind::Array, Tag - 0x90);
	else if (Tag <= 0xbf) Blob(Kind::Text, Tag - 0xa0);
	else if (Tag == 0xc0) Head.Type = Kind::Null;
	else if (Tag == 0xc1) Reader.bFailed = true;
	else if (Tag <= 0xc3) Scalar(Kind::Bool, Tag - 0xc2);
	else if (Tag <= 0xc6) Blob(Kind::Binary, Sized(Tag - 0xc4));
	else if (Tag <= 0xc9) Blob(Kind::Extension, Sized(Tag - 0xc7) + 1);
	else if (Tag == 0xca)
	{
		const std::uint32_t Bits = static_cast<std::uint32_t>(Sized(2));
		float Single;
		std::memcpy(&Single, &Bits, sizeof Single);
		Scalar(Kind::Number, static_cast<double>(Single));
	}
	else if (Tag == 0xcb)
	{
		const std::uint64_t Bits = Sized(3);
		Head.Type = Kind::Number;
		std::memcpy(&Head.Number, &Bits, sizeof Bits);
	}
	else if (Tag <= 0xcf) Scalar(Kind::Number, static_cast<double>(Sized(Tag - 0xcc)));
	else if (Tag <= 0xd3)
	{
		const std::uint64_t Sign = std::uint64_t{1} << ((8 << (Tag - 0xd0)) - 1);
		Scalar(Kind::Number, static_cast<double>(static_cast<std::int64_t>((Sized(Tag - 0xd0) ^ Sign) - Sign)));
	}
	else if (Tag <= 0xd8) Blob(Kind::Extension, (std::uint64_t{1} << (Tag - 0xd4)) + 1);
	else if (Tag <= 0xdb) Blob(Kind::Text, Sized(Tag - 0xd9));
	else if (Tag <= 0xdd) Parent(Kind::Array, Sized(Tag - 0xdb));
	else if (Tag <= 0xdf) Parent(Kind::Map, 2 * Sized(Tag - 0xdd));
	else Scalar(Kind::Number, Tag - 0x100);
	return Head;
}

Value Value::Read(ByteReader& Reader, int Depth)
{
	constexpr int MaxDepth = 32;
	const std::string_view Before = Reader.Rest;
	Value Whole = ReadHead(Reader);
	Reader.bFailed = Reader.bFailed || (Depth >= MaxDepth && (Whole.Type == Kind::Array || Whole.Type == Kind::Map));
	const std::string_view Start = Reader.Rest;
	// Each value takes at least a byte, so a count that lies fails at the message's end.
	for (std::uint64_t Child = 0; Child < Whole.Children && !Reader.bFailed; ++Child)
	{
		Read(Reader, Depth + 1);
	}
	if (Whole.Children > 0)
	{
		Whole.Body = Start.substr(0, Start.size() - Reader.Rest.size());
	}
	Whole.Packed = Before.substr(0, Before.size() - Reader.Rest.size());
	return Whole;
}

Value Value::Parse(std::string_view Message)
{
	ByteReader Reader{Message};
	Value Whole = Read(Reader);
	if (Reader.bFailed || !Reader.Rest.empty())
	{
		Whole = {};
		Whole.Type = Kind::Invalid;
	}
	return Whole;
}

double Value::AsNumber(double Default) const { return Type == Kind::Number && IsFinite(Number) ? Number : Default; }

Value Value::Pop()
{
	if (Children == 0)
	{
		return {};
	}
	--Children;
	ByteReader Reader{Body};
	const Value First = Read(Reader);
	Body = Reader.Rest;
	return First;
}

Value Value::operator[](std::string_view Key) const
{
	for (Value Fields = *this; Type == Kind::Map && Fields.Children > 0;)
	{
		const bool bFound = Fields.Pop().AsText() == Key;
		const Value Content = Fields.Pop();
		if (bFound)
		{
			return Content;
		}
	}
	return {};
}

Value ParseMessage(std::string_view Message)
{
	const Value Items = Value::Parse(Message);
	bool bSound = Items.GetKind() == Value::Kind::Array;
	for (Value Rest = Items; bSound && Rest.Remaining() > 0;)
	{
		bSound = Rest.Pop()["type"].GetKind() == Value::Kind::Text;
	}
	return bSound ? Items : Value::Parse({});
}

static void PackHead(std::string& Out, int Tag, std::uint64_t Number, int Size)
{
	Out += static_cast<char>(Tag);
	while (Size-- > 0)
	{
		Out += static_cast<char>(Number >> (8 * Size) & 0xff);
	}
}

void PackText(std::string& Out, std::string_view Text)
{
	const bool bShort = Text.size() < 32;
	PackHead(Out, bShort ? 0xa0 + static_cast<int>(Text.size()) : 0xdb, Text.size(), bShort ? 0 : 4);
	Out += Text;
}

void PackBinary(std::string& Out, std::string_view Data)
{
	PackHead(Out, 0xc6, Data.size(), 4);
	Out += Data;
}

void PackNumber(std::string& Out, double Number)
{
	std::uint64_t Bits;
	std::memcpy(&Bits, &Number, sizeof Bits);
	PackHead(Out, 0xcb, Bits, 8);
}

void PackInteger(std::string& Out, std::int64_t Number) { PackHead(Out, 0xd3, static_cast<std::uint64_t>(Number), 8); }

void PackMapHead(std::string& Out, std::size_t Count) { PackHead(Out, 0xdf, Count, 4); }

void PackArrayHead(std::string& Out, std::size_t Count) { PackHead(Out, 0xdd, Count, 4); }

ItemWriter::ItemWriter(std::string_view Type) : Bytes("\x80") { Text("type", Type); }

ItemWriter& ItemWriter::Packed(std::string_view Key, std::string_view Content)
{
	++Bytes[0];
	PackText(Bytes, Key);
	Bytes += Content;
	return *this;
}

ItemWriter& ItemWriter::Text(std::string_view Key, std::string_view Content)
{
	PackText(Packed(Key, {}).Bytes, Content);
	return *this;
}

ItemWriter& ItemWriter::Binary(std::string_view Key, std::string_view Content)
{
	PackBinary(Packed(Key, {}).Bytes, Content);
	return *this;
}

ItemWriter& ItemWriter::Integer(std::string_view Key, std::int64_t Content)
{
	PackInteger(Packed(Key, {}).Bytes, Content);
	return *this;
}

ItemWriter& ItemWriter::Number(std::string_view Key, double Content)
{
	PackNumber(Packed(Key, {}).Bytes, Content);
	return *this;
}

ItemWriter& ItemWriter::Bool(std::string_view Key, bool bContent) { return Packed(Key, PackedBool(bContent)); }
} // namespace Kinesic
