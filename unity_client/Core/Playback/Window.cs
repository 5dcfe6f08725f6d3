using System;

namespace Kinesic.Core
{
    /// <summary>The part of an endless stream of int16 values that is still needed.</summary>
    internal sealed class Window
    {
        short[] values = Array.Empty<short>();
        long keepFrom;

        public long Start { get; private set; }
        public long End { get; private set; }

        /// <summary>0 outside the window.</summary>
        public short this[long index] => index >= Start && index < End ? values[index - Start] : (short)0;

        public ReadOnlySpan<short> Slice(long index, int count) =>
            new ReadOnlySpan<short>(values, (int)(index - Start), count);

        /// <summary>Adds little-endian values. If they do not join on, what was held is dropped.</summary>
        public void Put(long index, ArraySegment<byte> bytes)
        {
            if (index != End) Start = End = keepFrom = index;
            int count = bytes.Count / 2;
            if (End - Start + count > values.Length)
            {
                long from = Math.Clamp(keepFrom, Start, End);
                int kept = (int)(End - from);
                short[] room = 3L * (kept + count) > 2L * values.Length ? new short[2 * (kept + count)] : values;
                Array.Copy(values, (int)(from - Start), room, 0, kept);
                (values, Start) = (room, from);
            }
            Buffer.BlockCopy(bytes.Array, bytes.Offset, values, 2 * (int)(End - Start), 2 * count);
            End += count;
        }

        public void ForgetBefore(long index) => keepFrom = index;
    }
}
