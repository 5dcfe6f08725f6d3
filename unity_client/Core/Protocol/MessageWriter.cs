using System;
using System.Collections;
using System.Collections.Generic;
using System.IO;
using System.Text;

namespace Kinesic.Core
{
    public static class MessageWriter
    {
        const int MostItems = 4096, MostBytes = 2 << 20, HeaderBytes = 3;

        /// <summary>One item's bytes, which are a copy: the caller may reuse any buffer in it.</summary>
        public static byte[] Pack(Item item)
        {
            var stream = new MemoryStream(item.Bytes("data").Count + 160);
            Write(stream, item);
            return stream.ToArray();
        }

        public static bool Fits(byte[] packed) => packed.Length + HeaderBytes <= MostBytes;

        /// <summary>Takes as many packed items as one message may hold.</summary>
        public static byte[] Join(Queue<byte[]> packed)
        {
            int count = 0, size = HeaderBytes;
            foreach (byte[] item in packed)
            {
                if (count == MostItems || (count > 0 && size + item.Length > MostBytes)) break;
                count++;
                size += item.Length;
            }
            var message = new byte[size];
            var stream = new MemoryStream(message);
            Tagged(stream, 0xdc, count, 2);
            while (count-- > 0) stream.Write(packed.Dequeue());
            return message;
        }

        static void Write(Stream stream, object value)
        {
            switch (value)
            {
                case null:
                    stream.WriteByte(0xc0);
                    break;
                case bool flag:
                    stream.WriteByte(flag ? (byte)0xc3 : (byte)0xc2);
                    break;
                case int or uint or long:
                    Tagged(stream, 0xd3, Convert.ToInt64(value), 8);
                    break;
                case float or double:
                    Tagged(stream, 0xcb, BitConverter.DoubleToInt64Bits(Convert.ToDouble(value)), 8);
                    break;
                case string text:
                    byte[] utf8 = Encoding.UTF8.GetBytes(text);
                    if (utf8.Length < 32) stream.WriteByte((byte)(0xa0 | utf8.Length));
                    else Tagged(stream, 0xdb, utf8.Length, 4);
                    stream.Write(utf8);
                    break;
                case ArraySegment<byte> bytes:
                    Tagged(stream, 0xc6, bytes.Count, 4);
                    stream.Write(bytes);
                    break;
                case Item map:
                    Tagged(stream, 0xdf, map.Count, 4);
                    foreach (var field in map)
                    {
                        Write(stream, field.Key);
                        Write(stream, field.Value);
                    }
                    break;
                case ICollection values:
                    Tagged(stream, 0xdd, values.Count, 4);
                    foreach (object each in values) Write(stream, each);
                    break;
                default:
                    throw new ArgumentException($"Kinesic cannot send a {value.GetType().Name}");
            }
        }

        static void Tagged(Stream stream, byte tag, long bits, int bytes)
        {
            stream.WriteByte(tag);
            while (bytes-- > 0) stream.WriteByte((byte)(bits >> 8 * bytes));
        }
    }
}
