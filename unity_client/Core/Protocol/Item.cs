using System;
using System.Collections.Generic;

namespace Kinesic.Core
{
    /// <summary>
    /// A msgpack map. A field that is absent, or of another type than is asked for, reads as nothing.
    /// </summary>
    public sealed class Item : Dictionary<string, object>
    {
        static readonly List<object> NoValues = new List<object>();

        public Item() { }
        public Item(string type) => this["type"] = type;

        public string Type => Text("type");

        public object Value(string key) => TryGetValue(key, out object value) ? value : null;
        public string Text(string key) => Value(key) as string;
        public bool Flag(string key) => Value(key) is true;
        public double? Number(string key) => AsNumber(Value(key));
        public IReadOnlyList<object> List(string key) => Value(key) as List<object> ?? NoValues;
        public ArraySegment<byte> Bytes(string key) =>
            Value(key) is ArraySegment<byte> bytes ? bytes : ArraySegment<byte>.Empty;

        /// <summary>A count or an index: 0 unless it is one.</summary>
        public long Whole(string key) => Number(key) is double number && number > 0 && number < 1e15 ? (long)number : 0;

        public static double? AsNumber(object value) => value switch
        {
            long number => number,
            double number when !double.IsNaN(number) && !double.IsInfinity(number) => number,
            _ => null,
        };
    }
}
