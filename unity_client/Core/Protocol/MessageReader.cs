using System;
using System.Collections.Generic;
using System.IO;
using System.Text;

namespace Kinesic.Core
{
    /// <summary>Reads msgpack with no reflection, which IL2CPP would strip, and trusts no length in it.</summary>
    public sealed class MessageReader
    {
        const int Deepest = 32;

        readonly byte[] data;
        readonly int end;
        int at;

        MessageReader(ArraySegment<byte> message)
        {
            data = message.Array;
            at = message.Offset;
            end = at + message.Count;
        }

        /// <summary>Binary fields are views of <c>message</c>.</summary>
        /// <exception cref="InvalidDataException">It is not an array of items.</exception>
        public static List<Item> Read(ArraySegment<byte> message)
        {
            var reader = new MessageReader(message);
            if (reader.Value(0) is List<object> values && reader.at == reader.end
                && values.TrueForAll(v => v is Item { Type: { } }))
                return values.ConvertAll(value => (Item)value);
            throw new InvalidDataException("a message is not one array of maps, each with a type");
        }

        object Value(int depth)
        {
            if (depth > Deepest) throw new InvalidDataException("a message nests too deeply");
            int tag = data[Take(1)];
            return tag switch
            {
                < 0x80 or >= 0xe0 => (object)(long)(sbyte)tag,
                < 0x90 => Map(tag & 15, depth),
                < 0xa0 => List(tag & 15, depth),
                < 0xc0 => Text(tag & 31),
                0xc0 => null,
                0xc2 or 0xc3 => tag == 0xc3,
                >= 0xc4 and <= 0xc6 => Bytes(Bits(1 << (tag - 0xc4))),
                0xca => (double)BitConverter.Int32BitsToSingle((int)Bits(4)),
                0xcb => BitConverter.Int64BitsToDouble(Bits(8)),
                >= 0xcc and <= 0xcf => Unsigned(Bits(1 << (tag - 0xcc))),
                0xd0 => (long)(sbyte)Bits(1),
                0xd1 => (long)(short)Bits(2),
                0xd2 => (long)(int)Bits(4),
                0xd3 => Bits(8),
                >= 0xd9 and <= 0xdb => Text(Bits(1 << (tag - 0xd9))),
                0xdc or 0xdd => List(Bits(2 << (tag - 0xdc)), depth),
                0xde or 0xdf => Map(Bits(2 << (tag - 0xde)), depth),
                _ => throw new InvalidDataException($"a message holds a value of the unknown kind 0x{tag:x2}"),
            };
        }

        int Take(long size)
        {
            if (size > end - at) throw new InvalidDataException("a message is cut short");
            at += (int)size;
            return at - (int)size;
        }

        long Bits(int bytes)
        {
            long bits = 0;
            for (int i = Take(bytes); i < at; i++) bits = bits << 8 | data[i];
            return bits;
        }

        static object Unsigned(long bits) => bits >= 0 ? bits : (object)(double)(ulong)bits;

        string Text(long size) => Encoding.UTF8.GetString(data, Take(size), (int)size);

        ArraySegment<byte> Bytes(long size) => new ArraySegment<byte>(data, Take(size), (int)size);

        List<object> List(long count, int depth)
        {
            var values = new List<object>();
            while (values.Count < count) values.Add(Value(depth + 1));
            return values;
        }

        Item Map(long count, int depth)
        {
            var map = new Item();
            for (long i = 0; i < count; i++)
            {
                object key = Value(depth + 1), value = Value(depth + 1);
                if (key is string name) map[name] = value;
            }
            return map;
        }
    }
}
