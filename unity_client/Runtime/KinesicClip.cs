using Kinesic.Core;
using UnityEngine;

namespace Kinesic
{
    /// <summary>A baked .kinesic file as an asset. It plays on any character, with no daemon.</summary>
    [PreferBinarySerialization]
    public sealed class KinesicClip : ScriptableObject
    {
        [SerializeField, HideInInspector] byte[] data;

        /// <summary>Its length, words and cues.</summary>
        public Clip Read() => new Clip(data);

        /// <summary>From a file that was loaded at run time.</summary>
        /// <exception cref="System.IO.InvalidDataException">The file cannot be used, with the cause.</exception>
        public static KinesicClip FromBytes(byte[] file)
        {
            _ = new Clip(file);
            var clip = CreateInstance<KinesicClip>();
            clip.data = file;
            return clip;
        }
    }
}
